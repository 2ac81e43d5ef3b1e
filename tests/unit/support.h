// Builders and matchers that the unit tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "api/booking.h"
#include "api/pod.h"
#include "base/status.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// "ok", or the error's message: both print well when an expectation fails.
inline std::string Outcome(const Status& status) { return status.ok() ? "ok" : Message(status); }

template <typename Value>
std::string Outcome(const StatusOr<Value>& result) {
  return Outcome(result.status());
}

// A limit of 0 is left out.
Container Asking(const std::string& name, int cards, int mib = 0, int percent = 0,
                 Role role = Role::kApp);

// In namespace "team", on node "n1", with the UID "uid-<name>".
Pod MakePod(const std::string& name, std::vector<Container> containers,
            const std::string& allocated = "");

// The peak of the pod's booking, on devices that are not known.
UsageByDevice BookedUsage(const Pod& pod);

// With the id "gpu<index>", 196592 MiB and 304 CUs in units of 8.
Gpu Mi300x(int index);

Inventory Offering(const std::vector<Gpu>& gpus, const OfferOptions& options = {});

// A limits file that may change, with these lines for its GPUs.
std::string LiveLimits(const std::string& lines);

// Removed with its contents at the end of the test.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

  // Both take paths below the folder, and create what is missing above them.
  std::string Write(const std::string& file, const std::string& content) const;
  void Link(const std::string& link, const std::string& target) const;

 private:
  std::string path_;
};

}  // namespace amvgpu
