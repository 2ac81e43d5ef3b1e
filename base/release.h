#pragma once

namespace amvgpu {

// Such as "0.1.0".
const char* Release();

}  // namespace amvgpu
