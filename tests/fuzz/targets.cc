#include "tests/fuzz/targets.h"

#include <filesystem>
#include <fstream>

#include "base/files.h"

namespace amvgpu::fuzz {

Target Choose(const std::string& name) {
  Targets all = CodecTargets();
  all.merge(NodeFileTargets());
  all.merge(RequestTargets());
  if (all.contains(name)) return all[name];
  for (const auto& [known, target] : all) fmt::print("{}\n", known);
  std::exit(name.empty() ? 0 : 2);
}

const std::string& Scratch() {
  static const struct Folder {
    Folder() { Require(mkdtemp(path.data()) != nullptr); }
    ~Folder() { RemoveTree(path).IgnoreError(); }
    std::string path = std::filesystem::temp_directory_path() / "amvgpu-fuzz.XXXXXX";
  } folder;
  return folder.path;
}

std::string Put(const std::string& name, std::string_view content) {
  std::string path = Scratch() + "/" + name;
  Require(MakeFolders(FolderOf(path)).ok());
  std::ofstream(path) << content;
  return path;
}

}  // namespace amvgpu::fuzz
