#include "console/dashboard/assets.h"

namespace amvgpu::console {
namespace {

// The build writes these from the page's bundle.
constexpr const char* kPageFile =
#include <web/index.html.inc>
    ;
constexpr const char* kScriptFile =
#include <web/app.js.inc>
    ;
constexpr const char* kStyleFile =
#include <web/app.css.inc>
    ;
constexpr const char* kIconFile =
#include <web/icon.svg.inc>
    ;

}  // namespace

const std::vector<Asset>& Assets() {
  static const std::vector<Asset> assets = {
      {"/", "text/html; charset=utf-8", kPageFile},
      {"/app.js", "text/javascript; charset=utf-8", kScriptFile},
      {"/app.css", "text/css; charset=utf-8", kStyleFile},
      {"/icon.svg", "image/svg+xml", kIconFile}};
  return assets;
}

}  // namespace amvgpu::console
