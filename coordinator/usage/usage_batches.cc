#include "coordinator/usage/usage_batches.h"

#include <fmt/format.h>

namespace amvgpu {

void UsageBatches::Add(const std::string& day, const UsageRows& rows) {
  if (rows.empty()) return;
  const bool last_is_open = batches_.size() > (first_was_tried_ ? 1 : 0);
  if (!last_is_open || batches_.back().day != day)
    batches_.push_back({fmt::format("{}/{}", writer_, ++made_), day});
  AddUsage(rows, batches_.back().rows);
}

const UsageBatches::Batch* UsageBatches::Next() {
  first_was_tried_ = !batches_.empty();
  return first_was_tried_ ? &batches_.front() : nullptr;
}

void UsageBatches::NoteStored() {
  batches_.pop_front();
  first_was_tried_ = false;
}

std::optional<UsageRecord> WithBatch(UsageRecord record, const UsageBatches::Batch& batch) {
  if (record.last_batch == batch.id) return std::nullopt;
  AddUsage(batch.rows, record.rows);
  record.last_batch = batch.id;
  return record;
}

}  // namespace amvgpu
