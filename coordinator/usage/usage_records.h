// Reads and writes UsageRecords.
#pragma once

#include "coordinator/usage/usage_batches.h"
#include "kube/client.h"

namespace amvgpu {

// Returns the rows of the batch's day, as they are stored now.
StatusOr<UsageRows> StoreBatch(kube::Client& client, const UsageBatches::Batch& batch);

// Deletes the records that are too old, and passes the rows of the others to `visit`.
Status SweepUsageRecords(kube::Client& client, Time now,
                         const std::function<void(const std::string& day, UsageRows)>& visit);

}  // namespace amvgpu
