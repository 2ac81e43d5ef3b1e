#include "console/dashboard/assets.h"

// The assembler reads a file of the bundle, and ends it with a zero.
#define EMBED(name, file)                                                             \
  asm(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection"); \
  extern "C" __attribute__((visibility("hidden")))                                    \
  const char name[]  // NOLINT(bugprone-macro-parentheses)

EMBED(kPageFile, "web/index.html");
EMBED(kScriptFile, "web/app.js");
EMBED(kStyleFile, "web/app.css");
EMBED(kIconFile, "web/icon.svg");

namespace amvgpu::console {

const std::vector<Asset>& Assets() {
  static const std::vector<Asset> assets = {
      {"/", "text/html; charset=utf-8", kPageFile},
      {"/app.js", "text/javascript; charset=utf-8", kScriptFile},
      {"/app.css", "text/css; charset=utf-8", kStyleFile},
      {"/icon.svg", "image/svg+xml", kIconFile}};
  return assets;
}

}  // namespace amvgpu::console
