// Command submission and its fences, as Mesa uses them. No command runs, so all work ends at once.
#include <drm/amdgpu_drm.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <cstddef>

#include "sim/driver/drm.h"

namespace amvgpu::sim {
namespace {

constexpr __u32 kMaxListed = 1 << 16;

// Empty if `address` is 0 or the list is too long.
template <typename Item>
std::vector<Item> ReadList(const Request& request, __u64 address, size_t count) {
  std::vector<Item> items(address == 0 || count > kMaxListed ? 0 : count);
  request.caller.memory().Read(address, items.data(), items.size() * sizeof(Item));
  return items;
}

using Points = decltype(SyncobjWait::points);

// Empty if a handle is unknown. Without `points`, each is 0.
Points FindPoints(OpenFile& file, const Request& request, __u64 handles, __u64 points,
                  __u32 count) {
  const std::vector<__u64> values = ReadList<__u64>(request, points, count);
  Points found;
  for (const __u32 handle : ReadList<__u32>(request, handles, count)) {
    const auto* object = file.syncobjs.Find(handle);
    if (object == nullptr) return {};
    found.emplace_back(*object, values.empty() ? 0 : values[found.size()]);
  }
  return found;
}

int ServeContext(OpenFile& file, drm_amdgpu_ctx& arguments) {
  const drm_amdgpu_ctx_in in = std::exchange(arguments, {}).in;
  if (in.op == AMDGPU_CTX_OP_ALLOC_CTX) {
    arguments.out.alloc.ctx_id = file.contexts.Add(0);
    return 0;
  }
  if (in.op == AMDGPU_CTX_OP_FREE_CTX) return file.contexts.Remove(in.ctx_id) ? 0 : -EINVAL;
  return file.contexts.Find(in.ctx_id) != nullptr ? 0 : -EINVAL;  // it has seen no reset
}

// Signals what one chunk of a submission asks to have signalled.
int FinishChunk(OpenFile& file, const Request& request, const drm_amdgpu_cs_chunk& chunk,
                __u64 sequence) {
  const size_t bytes = size_t{chunk.length_dw} * 4;
  std::vector<drm_amdgpu_cs_chunk_syncobj> signals;
  if (chunk.chunk_id == AMDGPU_CHUNK_ID_FENCE) {
    const auto fence = request.caller.memory().Get<drm_amdgpu_cs_chunk_fence>(chunk.chunk_data);
    const auto* buffer = file.gem.Find(fence.handle);
    if (buffer == nullptr || fence.offset + sizeof sequence > (*buffer)->size) return -EINVAL;
    const auto offset = static_cast<off_t>((*buffer)->map_offset + fence.offset);
    if (pwrite(file.backing.fd(), &sequence, sizeof sequence, offset) < 0) return -errno;
  } else if (chunk.chunk_id == AMDGPU_CHUNK_ID_SYNCOBJ_OUT) {
    for (const __u32 handle : ReadList<__u32>(request, chunk.chunk_data, chunk.length_dw))
      signals.push_back({.handle = handle});
  } else if (chunk.chunk_id == AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_SIGNAL) {
    signals = ReadList<drm_amdgpu_cs_chunk_syncobj>(request, chunk.chunk_data,
                                                    bytes / sizeof(drm_amdgpu_cs_chunk_syncobj));
  }
  for (const drm_amdgpu_cs_chunk_syncobj& signal : signals) {
    const auto* object = file.syncobjs.Find(signal.handle);
    if (object == nullptr) return -EINVAL;
    (*object)->Reach(signal.point);
  }
  return 0;
}

int Submit(OpenFile& file, const Request& request) {
  auto& arguments = request.As<drm_amdgpu_cs>();
  std::uint64_t* const submissions = file.contexts.Find(arguments.in.ctx_id);
  const auto chunks = ReadList<__u64>(request, arguments.in.chunks, arguments.in.num_chunks);
  if (submissions == nullptr || chunks.empty()) return -EINVAL;
  ++*submissions;
  for (const __u64 address : chunks) {
    const auto chunk = request.caller.memory().Get<drm_amdgpu_cs_chunk>(address);
    if (const int error = FinishChunk(file, request, chunk, *submissions)) return error;
  }
  arguments = {};
  arguments.out.handle = *submissions;
  return 0;
}

// The deadline is a time of CLOCK_MONOTONIC, as Clock's are.
template <typename Arguments>
std::optional<int> BeginSyncobjWait(OpenFile& file, const Request& request, __u64 points) {
  const auto& arguments = request.As<Arguments>();
  SyncobjWait wait{
      .caller = request.caller,
      .result_address = request.address + offsetof(Arguments, first_signaled),
      .deadline = Clock::time_point(std::chrono::nanoseconds(arguments.timeout_nsec)),
      .points = FindPoints(file, request, arguments.handles, points, arguments.count_handles),
      .for_all = (arguments.flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL) != 0};
  if (wait.points.empty()) return arguments.count_handles == 0 ? 0 : -ENOENT;
  constexpr __u32 kMayLackFence =
      DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE;
  for (const auto& [object, point] : wait.points) {
    if ((arguments.flags & kMayLackFence) == 0 && !object->HasReached(point)) return -EINVAL;
  }
  file.waits.push_back(std::move(wait));
  return std::nullopt;
}

// SIGNAL, RESET, TIMELINE_SIGNAL and QUERY.
int ServeSyncobjList(OpenFile& file, const Request& request, __u64 handles, __u64 points,
                     __u32 count) {
  const Points listed = FindPoints(file, request, handles, points, count);
  if (listed.empty()) return count == 0 ? -EINVAL : -ENOENT;
  for (size_t i = 0; i < listed.size(); ++i) {
    Syncobj& object = *listed[i].first;
    if (request.number == _IOC_NR(DRM_IOCTL_SYNCOBJ_QUERY)) {
      request.caller.memory().Put(points + i * sizeof object.point, object.point);
    } else if (request.number == _IOC_NR(DRM_IOCTL_SYNCOBJ_RESET)) {
      object = {};
    } else {
      object.Reach(listed[i].second);
    }
  }
  return 0;
}

int TransferFence(OpenFile& file, const drm_syncobj_transfer& arguments) {
  const auto* from = file.syncobjs.Find(arguments.src_handle);
  const auto* to = file.syncobjs.Find(arguments.dst_handle);
  if (from == nullptr || to == nullptr) return -ENOENT;
  if (!(*from)->HasReached(arguments.src_point)) return -EINVAL;
  (*to)->Reach(arguments.dst_point);
  return 0;
}

// Only as a sync file, which is ready to be read once its fence has fired, and so always.
int ShareFence(OpenFile& file, const Request& request) {
  static_assert(DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE ==
                DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE);
  auto& arguments = request.As<drm_syncobj_handle>();
  if (arguments.flags != DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE) return -EOPNOTSUPP;
  const auto* object = file.syncobjs.Find(arguments.handle);
  if (object == nullptr) return -ENOENT;
  if (request.number == _IOC_NR(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE)) {
    (*object)->Reach(0);
    return 0;
  }
  if (!(*object)->signalled) return -EINVAL;
  arguments.fd = request.caller.Give(Fd(eventfd(1, EFD_CLOEXEC)).get(), /*close_on_exec=*/true);
  return std::min(arguments.fd, 0);
}

}  // namespace

std::optional<int> ServeDrmSubmissions(OpenFile& file, const Request& request) {
  switch (request.number) {
    case _IOC_NR(DRM_IOCTL_AMDGPU_CTX):
      return ServeContext(file, request.As<drm_amdgpu_ctx>());
    case _IOC_NR(DRM_IOCTL_AMDGPU_CS):
      return Submit(file, request);
    case _IOC_NR(DRM_IOCTL_AMDGPU_WAIT_CS):
      request.As<drm_amdgpu_wait_cs>() = {};  // not busy
      return 0;
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_WAIT_IDLE):
      request.As<drm_amdgpu_gem_wait_idle>() = {};
      return 0;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_CREATE): {
      auto& arguments = request.As<drm_syncobj_create>();
      arguments.handle = file.syncobjs.Add(std::make_shared<Syncobj>(
          Syncobj{.signalled = (arguments.flags & DRM_SYNCOBJ_CREATE_SIGNALED) != 0}));
      return 0;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_DESTROY):
      return file.syncobjs.Remove(request.As<drm_syncobj_destroy>().handle) ? 0 : -EINVAL;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_WAIT):
      return BeginSyncobjWait<drm_syncobj_wait>(file, request, 0);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT):
      return BeginSyncobjWait<drm_syncobj_timeline_wait>(
          file, request, request.As<drm_syncobj_timeline_wait>().points);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_SIGNAL):
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_RESET): {
      const auto& list = request.As<drm_syncobj_array>();
      return ServeSyncobjList(file, request, list.handles, 0, list.count_handles);
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL):
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_QUERY): {
      const auto& list = request.As<drm_syncobj_timeline_array>();
      return ServeSyncobjList(file, request, list.handles, list.points, list.count_handles);
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TRANSFER):
      return TransferFence(file, request.As<drm_syncobj_transfer>());
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD):
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE):
      return ShareFence(file, request);
    default:
      return -EINVAL;
  }
}

void FinishWaits(OpenFile& file) {
  file.waits.remove_if([](const SyncobjWait& wait) {
    const auto has_fired = [](const auto& point) { return point.first->HasReached(point.second); };
    const auto first = std::find_if(wait.points.begin(), wait.points.end(), has_fired);
    const bool complete = wait.for_all
                              ? std::all_of(wait.points.begin(), wait.points.end(), has_fired)
                              : first != wait.points.end();
    if (!wait.caller.IsWaiting()) return true;
    if (!complete && Clock::now() < wait.deadline) return false;
    if (complete)
      wait.caller.memory().Put(wait.result_address,
                               static_cast<__u32>(first - wait.points.begin()));
    wait.caller.Answer(complete ? 0 : -ETIME);
    return true;
  });
}

}  // namespace amvgpu::sim
