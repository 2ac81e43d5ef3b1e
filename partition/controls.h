// A card's partition files in sysfs. ROCm SMI's setters are no use: one of them reloads the driver.
#pragma once

#include <string>

#include "model/profile.h"

namespace amvgpu {

class Controls {
 public:
  Controls(const std::string& sysfs_root, const std::string& address)
      : folder_(sysfs_root + "/bus/pci/devices/" + address) {}

  // Empty for a card without modes. Fails while the card resets.
  StatusOr<PartitionModes> Read() const;

  // Returns once the card is divided, and its mode reads back. kResourceExhausted means that a
  // process keeps it busy, and kUnavailable that it is resetting.
  Status SetComputeMode(const std::string& mode) const;
  // Whether SetComputeMode could open its file.
  Status CheckWritable() const;
  // The addresses of all cards of this product, bar those that another driver has.
  std::vector<std::string> Siblings() const;
  // The driver only notes the mode, until it is unloaded.
  Status RequestMemoryMode(const std::string& mode) const;

 private:
  Status Write(const char* name, const std::string& mode) const;

  std::string folder_;
};

}  // namespace amvgpu
