// The one rule for which devices a name means that a person has typed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/device.h"

namespace amvgpu {

// Whether it has the form of amd-smi's UUIDs, such as c6ff75a3-0000-1000-802a-c130ee448403. The
// second byte is ff, or from amd-smi 27.1 on the partition's index.
bool IsSmiId(std::string_view name);

// Whether `name`, in any case, means the device with this id and PCI address. It may be:
//
//   the id
//   the address, which means all partitions of the card; a missing domain is 0000
//   either UUID that amd-smi prints for the device, or its GPU-<serial number>
//
// It allocates nothing, because the scheduler asks for every device that it tries.
bool NamesDevice(std::string_view name, std::string_view id, std::string_view address);

// What people are shown: the PCI address, with "/N" for a partition. The id stands in for a missing
// address. `device` is one of `devices`, which are its node's.
std::string ShownNameOf(const Device& device, const std::vector<Device>& devices);

// The devices that `name` means, which are all of one card. kNotFound if there is none, and
// kInvalidArgument if it fits several cards. The message reads on from "node n ".
StatusOr<std::vector<Device>> FindNamedDevices(const std::vector<Device>& devices,
                                               std::string_view name);

// Checks one entry of --exclude-gpus.
StatusOr<std::string> NormalizeExclusion(const std::string& entry);

}  // namespace amvgpu
