#include <fmt/core.h>
#include <linux/kfd_ioctl.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "sim/driver/driver.h"

namespace amvgpu::sim {
namespace {

namespace json = boost::json;

// Such as "0-7,16-23". A queue with no mask may use every CU.
std::string ListCus(const Queue& queue) {
  const std::vector<bool> mask =
      queue.cu_mask.empty() ? std::vector<bool>(queue.gpu->cus(), true) : queue.cu_mask;
  std::string list;
  for (size_t first = 0; first < mask.size(); ++first) {
    if (!mask[first]) continue;
    size_t last = first;
    while (last + 1 < mask.size() && mask[last + 1]) ++last;
    list += fmt::format("{}{}-{}", list.empty() ? "" : ",", first, last);
    first = last;
  }
  return list;
}

json::object Describe(Process& process) {
  json::array queues;
  for (const auto& [id, queue] : process.queues.entries()) {
    if (queue.type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL && queue.type != KFD_IOC_QUEUE_TYPE_COMPUTE) {
      continue;
    }
    queues.push_back(json::object{{"gpu", queue.gpu->id},
                                  {"cus", ListCus(queue)},
                                  {"masked", !queue.cu_mask.empty()},
                                  {"priority", queue.priority}});
  }
  json::object vram;
  for (const auto& [gpu_id, bytes] : process.vram) vram[std::to_string(gpu_id)] = bytes;
  std::uint64_t prefetched = 0;
  for (const auto& [address, buffer] : process.migrated) prefetched += buffer->size;
  std::uint64_t host_save_areas = 0;
  for (const auto& [id, queue] : process.queues.entries()) {
    if (!process.migrated.contains(queue.save_area)) host_save_areas += queue.save_area_bytes;
  }
  json::array on_host;
  for (const auto& [address, bytes] : process.pinned_to_host) on_host.push_back(bytes);
  return {{"pid", process.pid},
          {"context",
           process.context == Process::kPrimary ? json::value() : json::value(process.context)},
          {"cgroups", ReadText(fmt::format("/proc/{}/cgroup", process.pid))},
          {"vramBytes", vram},
          {"prefetchedBytes", prefetched},
          {"hostSaveAreaBytes", host_save_areas},
          {"hostRangeBytes", on_host},
          {"computeQueues", queues}};
}

}  // namespace

std::string Driver::Status() {
  Refresh();
  json::array gpus;
  for (const Gpu& gpu : machine_.gpus) {
    if (gpu.retired) continue;
    gpus.push_back(json::object{{"id", gpu.id},
                                {"address", gpu.card->address()},
                                {"partition", gpu.partition},
                                {"totalBytes", gpu.memory},
                                {"keptBackBytes", machine_.KeptBackOn(gpu)},
                                {"usedBytes", gpu.used},
                                {"asleep", gpu.card->power.asleep},
                                {"wakeUps", gpu.card->power.wake_ups}});
  }
  json::array processes;
  for (const auto& [key, process] : processes_) processes.push_back(Describe(*process));
  return json::serialize(json::object{{"gpus", gpus}, {"processes", processes}});
}

}  // namespace amvgpu::sim
