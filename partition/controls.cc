#include "partition/controls.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr const char* kComputeFile = "/current_compute_partition";
constexpr const char* kMemoryFile = "/current_memory_partition";

}  // namespace

StatusOr<PartitionModes> Controls::Read() const {
  const StatusOr<std::string> compute = ReadFile(folder_ + kComputeFile);
  if (compute.status().code() == StatusCode::kNotFound) return PartitionModes();
  RETURN_IF_ERROR(compute.status());
  const auto text = [&](const char* name) {
    return ToLower(ReadValue(folder_ + name).value_or(""));
  };
  return PartitionModes{{ParseProfile(*compute).value_or(Profile()).compute,
                         ParseProfile(text(kMemoryFile)).value_or(Profile()).memory},
                        SplitList(text("/available_compute_partition")),
                        SplitList(text("/available_memory_partition"))};
}

Status Controls::Write(const char* name, const std::string& mode) const {
  const std::string line = absl::AsciiStrToUpper(mode) + "\n";
  const Descriptor file(open((folder_ + name).c_str(), O_WRONLY | O_CLOEXEC));
  if (file && write(file.get(), line.data(), line.size()) == std::ssize(line)) return OkStatus();
  const StatusCode code = errno == EBUSY           ? StatusCode::kResourceExhausted
                          : errno == EPERM && file ? StatusCode::kUnavailable
                                                   : StatusCode::kInternal;
  return Error(code, "{}", Message(SystemError("write " + mode + " to", folder_ + name)));
}

Status Controls::SetComputeMode(const std::string& mode) const {
  // The driver lets go of an ended process only after a moment.
  const Deadline last_try = After(std::chrono::seconds(1));
  Status status = Write(kComputeFile, mode);
  while (status.code() == StatusCode::kResourceExhausted && Clock::now() < last_try) {
    std::this_thread::sleep_for(Duration(100));
    status = Write(kComputeFile, mode);
  }
  RETURN_IF_ERROR(status);
  const StatusOr<PartitionModes> modes = Read();
  if (!modes.ok()) return Unavailable("{}", Message(modes.status()));
  if (modes->current.compute == mode) return OkStatus();
  return Error(StatusCode::kInternal, "the driver took {}, but the mode reads back as {}", mode,
               Quote(modes->current.compute));
}

Status Controls::CheckWritable() const {
  const Descriptor file(open((folder_ + kComputeFile).c_str(), O_WRONLY | O_CLOEXEC));
  return file ? OkStatus() : SystemError("write to", folder_ + kComputeFile);
}

std::vector<std::string> Controls::Siblings() const {
  const auto product = [](const std::string& card) {
    return std::pair(ReadNumber(card + "/vendor"), ReadNumber(card + "/device"));
  };
  const auto own = product(folder_);
  std::vector<std::string> addresses = ListFolder(FolderOf(folder_));
  std::erase_if(addresses, [&](const std::string& address) {
    const std::string card = fmt::format("{}/{}", FolderOf(folder_), address);
    const std::string driver = BaseName(RealPath(card + "/driver"));
    return product(card) != own || (!driver.empty() && driver != "amdgpu");
  });
  return addresses;
}

Status Controls::RequestMemoryMode(const std::string& mode) const {
  return Write(kMemoryFile, mode);
}

}  // namespace amvgpu
