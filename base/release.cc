#include "base/release.h"

namespace amvgpu {

const char* Release() { return AMVGPU_VERSION; }

}  // namespace amvgpu
