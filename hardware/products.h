// What we know of AMD's products by their PCI ids.
#pragma once

#include <string>
#include <string_view>

#include "model/gpu.h"

namespace amvgpu {

// Our table's name for the GPU; else `reported`, if that says anything; else one made of the gfx
// version. The table comes first because libdrm's list calls new Instincts "AMD Radeon Graphics".
// For a product that release 0.2.0 did not know, the model follows in parentheses unless that name
// has it already: "AMD gfx942 (Instinct MI325X VF)". What matched a part of the name still does.
// HAMi sees only types that hold "amd", and its bookings cannot hold ",:;": the result obeys both.
std::string ProductName(const Gpu& gpu, std::string_view reported);

// Whether a library's name for a GPU tells which product it is.
bool IsTellingName(std::string_view name);

// Such as "AI", for libdrm's number; "" if it is not known.
std::string FamilyName(int family);

// `gpu.name` without the model that ProductName has added in parentheses.
std::string NameWithoutAddedModel(const Gpu& gpu);

// Whether its generation has compute partitions.
bool CanPartition(const Gpu& gpu);
bool IsKnownApu(const Gpu& gpu);
bool IsKnownVirtualFunction(const Gpu& gpu);

}  // namespace amvgpu
