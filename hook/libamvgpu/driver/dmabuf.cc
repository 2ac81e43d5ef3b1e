// Export and import, through which a buffer outlives its first handle. The virtual memory API and
// sharing between processes both use them.
#include <drm/drm.h>
#include <linux/kfd_ioctl.h>

#include "hook/libamvgpu/driver/descriptors.h"
#include "hook/libamvgpu/driver/ioctl.h"
#include "hook/libamvgpu/system/open_files.h"

namespace amvgpu::hook {
namespace {

void NoteExport(Process& process, const Key& handle, int fd) {
  const std::uint64_t dmabuf = IdentityOf(fd);
  const Locked locked(process.mutex);
  if (dmabuf != 0) process.buffers.Export(process.ledger, handle, fd, dmabuf);
}

void NoteImport(Process& process, int fd, const Key& handle) {
  const std::uint64_t dmabuf = IdentityOf(fd);
  const Locked locked(process.mutex);
  if (dmabuf != 0) process.buffers.Import(process.ledger, fd, dmabuf, handle);
}

// A token is random, and stands for a dma-buf that stays inside the driver.
std::uint64_t IdentityOfToken(const std::uint64_t* token) {
  return (token[0] ^ token[1]) | std::uint64_t{1} << 63;
}

}  // namespace

int ExportByToken(Process& process, const Call& call) {
  const auto& request = call.As<IpcExportRequest>();
  if (const int result = call.Forward(); result != 0) return result;
  const Locked locked(process.mutex);
  process.buffers.Export(process.ledger, {kKfdHandles, request.handle}, /*fd=*/-1,
                         IdentityOfToken(request.token));
  return 0;
}

int ImportByToken(Process& process, const Call& call) {
  const auto& request = call.As<IpcImportRequest>();
  if (const int result = call.Forward(); result != 0) return result;
  const Locked locked(process.mutex);
  process.buffers.Import(process.ledger, /*fd=*/-1, IdentityOfToken(request.token),
                         {kKfdHandles, request.handle});
  return 0;
}

int ExportKfdMemory(Process& process, const Call& call) {
  const auto& request = call.As<KfdExportRequest>();
  const int result = call.Forward();
  if (result == 0) NoteExport(process, {kKfdHandles, request.handle}, request.dmabuf_fd);
  return result;
}

int ImportKfdMemory(Process& process, const Call& call) {
  const auto& request = call.As<kfd_ioctl_import_dmabuf_args>();
  const int result = call.Forward();
  if (result == 0)
    NoteImport(process, static_cast<int>(request.dmabuf_fd), {kKfdHandles, request.handle});
  return result;
}

int ExportGemBuffer(Process& process, const Call& call) {
  const auto& request = call.As<drm_prime_handle>();
  const int result = call.Forward();
  if (result == 0)
    NoteExport(process, {HandleSpaceOf(process, call.fd, /*will_add=*/false), request.handle},
               request.fd);
  return result;
}

int ImportGemBuffer(Process& process, const Call& call) {
  const auto& request = call.As<drm_prime_handle>();
  const int result = call.Forward();
  if (result == 0)
    NoteImport(process, request.fd,
               {HandleSpaceOf(process, call.fd, /*will_add=*/true), request.handle});
  return result;
}

}  // namespace amvgpu::hook
