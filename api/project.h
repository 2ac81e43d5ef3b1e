// amvgpu.io/v1alpha1 Project.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/resources.h"

namespace amvgpu {

// One physical card, in the unit of shares. Thousandths and partitions of it are whole numbers.
inline constexpr std::int64_t kWholeCard = 720'720'000;

// Shares are shown to this precision.
inline constexpr std::int64_t kThousandthOfCard = kWholeCard / 1000;

// Such as "2.5", to three places.
std::string FormatCards(std::int64_t share);

struct Project {
  std::string name;  // also its namespace's
  std::string created;
  std::int64_t gpus = 0;  // a share
  Resources quota;        // cpu, memory and ephemeral-storage, where it sets them
  std::map<std::string, std::int64_t> models;  // shares, by part of a product name in upper case
  std::vector<std::string> zones;
  std::vector<std::string> nodes;
  Resources limit;  // by the keys of spec.quota; "gpus" is a share
  std::string parent;
  double weight = 1;
  std::int64_t min_run_seconds = 0;
  std::int64_t idle_timeout_seconds = 0;  // 0 means none
  std::string validation_error;           // names the field; the rest is read as far as it is sound

  bool operator==(const Project&) const = default;
};

// An amount of "gpus", or of one of Kubernetes' resources.
std::string FormatProjectAmount(const std::string& resource, std::int64_t amount);

Project ReadProject(const json::value& object);

}  // namespace amvgpu
