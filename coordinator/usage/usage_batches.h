#pragma once

#include <deque>
#include <string>

#include "api/usage.h"

namespace amvgpu {

// Usage that has accrued and is not known to be stored. It is stored batch by batch, and a batch
// never changes once it has been tried. So a write whose answer was lost can be repeated. No I/O.
class UsageBatches {
 public:
  struct Batch {
    std::string id;
    std::string day;
    UsageRows rows;
  };

  // `writer` must differ from that of every other leader, and of every earlier term.
  explicit UsageBatches(std::string writer) : writer_(std::move(writer)) {}

  void Add(const std::string& day, const UsageRows& rows);
  // The one to store next, or null.
  const Batch* Next();
  void NoteStored();

 private:
  std::string writer_;
  std::uint64_t made_ = 0;
  std::deque<Batch> batches_;
  bool first_was_tried_ = false;
};

// Nothing if the record has the batch already.
std::optional<UsageRecord> WithBatch(UsageRecord record, const UsageBatches::Batch& batch);

}  // namespace amvgpu
