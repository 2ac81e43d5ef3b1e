#pragma once

#include <set>
#include <string>

#include "api/partition_declarations.h"
#include "hardware/discoverer.h"
#include "kube/events.h"
#include "partition/host.h"

namespace amvgpu {

// What a drain and a switch work with.
struct PartitionContext {
  PartitionOptions options;
  HardwareSources hardware;
  std::string node_name;
  std::string orders_file;
  std::string lock_file;  // keeps an old and a new plugin from switching at once
  bool is_under_hami;
  PartitionHost& host;
  kube::Events& events;
};

// Empties one card that the inventory withholds.
class Drain {
 public:
  Drain(const PartitionContext& context, std::string address, std::string mode)
      : context_(context), address_(std::move(address)), mode_(std::move(mode)) {}

  // What it waits for, or "" once the card is empty and no scheduler would still choose it.
  std::string Advance();
  // The same check against the API server itself, for the moment before the write.
  bool IsSurelyEmpty() const;

 private:
  bool SchedulersKnow() const;
  std::string AskToLeave(const std::vector<CardUser>& pods);

  const PartitionContext& context_;
  const std::string address_;
  const std::string mode_;
  Deadline settled_at_ = Deadline::max();
  std::set<std::string> told_;  // pod UIDs
  Deadline next_eviction_;
  std::string eviction_problem_;
};

}  // namespace amvgpu
