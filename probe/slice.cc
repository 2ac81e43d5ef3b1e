#include "probe/slice.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "probe/report.h"

namespace probe {
namespace {

// 0 if there is none.
int LeadingNumber(const std::string& text) {
  return static_cast<int>(std::strtol(text.c_str(), nullptr, 10));
}

// Such as "0-7,16".
std::vector<int> ParseCus(const std::string& list) {
  constexpr int kMostCus = 1024;
  std::vector<int> cus;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    const int last = LeadingNumber(item.substr(item.find('-') + 1));
    for (int cu = LeadingNumber(item); cu >= 0 && cu <= last && cu < kMostCus; ++cu)
      cus.push_back(cu);
  }
  return cus;
}

}  // namespace

std::string ReadText(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::uint64_t NumberAfter(const std::string& text, const std::string& name) {
  std::istringstream words(text);
  std::string word;
  while (words >> word && word != name) continue;
  std::uint64_t number = 0;
  words >> number;
  return number;
}

std::uint64_t Slice::Property(const std::string& name) const {
  return NumberAfter(ReadText(node + "/properties"), name);
}

Slice ReadSlice() {
  Slice slice;
  std::istringstream words(ReadText("/run/amvgpu/limits"));
  for (std::string word; words >> word && (word != "gpu" || slice.gpu_id == 0);) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("id=")) slice.gpu_id = LeadingNumber(value);
    if (word.starts_with("render=")) slice.render_minor = LeadingNumber(value);
    if (word.starts_with("cus=")) slice.cus = ParseCus(value);
  }
  if (slice.gpu_id == 0) throw Obstacle("/run/amvgpu/limits names no GPU");

  std::error_code ignored;
  for (const auto& node :
       std::filesystem::directory_iterator("/sys/class/kfd/kfd/topology/nodes", ignored)) {
    if (ReadText(node.path() / "gpu_id") == std::to_string(slice.gpu_id) + "\n")
      slice.node = node.path();
  }
  if (slice.node.empty()) throw Obstacle("KFD's topology lacks the slice's GPU");
  return slice;
}

}  // namespace probe
