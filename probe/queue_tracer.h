#pragma once

#include <functional>

namespace probe {

// Runs `trial` in a child, and watches its system calls, which are below any hook. For each compute
// queue it prints "queue N": the CUs in the last mask that the driver took, or 0 for none.
// Returns the child's status, as waitpid gives it.
int TraceQueues(const std::function<int()>& trial);

}  // namespace probe
