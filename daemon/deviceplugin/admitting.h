// Gathers the facts from which identify.h tells the container that kubelet is admitting.
#pragma once

#include <string>
#include <vector>

#include "daemon/deviceplugin/identify.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

struct Admitting {
  Identified identified;
  SharedPods pods;  // no older than the identified pod's binding
  SharedRecords records;
};

StatusOr<SharedRecords> AskKubelet(const std::string& kubelet_dir, Deadline deadline);

// Tries until the deadline, unless no pod is waiting. If the watch leaves no doubt, it reads only
// that one pod from the API server, and else all of the node's. `at_hand` is null, or from this
// same admission and spares the first try its question to kubelet.
StatusOr<Admitting> FindAdmitting(const std::string& kubelet_dir, const SharedRecords& at_hand,
                                  const NodeWatcher& watcher, Deadline deadline);

// One try, which believes the watch. Good enough for a hint.
StatusOr<Admitting> GuessAdmitting(const SharedRecords& records, const NodeWatcher& watcher,
                                   Deadline deadline);

}  // namespace amvgpu
