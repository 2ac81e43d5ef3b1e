#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "model/placement.h"

namespace amvgpu {

// Who has what on every node, and who waits. Does no I/O and is not thread-safe.
//
// Bound pods' annotations are the truth. A reservation covers the time from a bind's decision
// until the watch shows its outcome.
class Book {
 public:
  struct Filtered {
    std::vector<std::string> fitting;
    std::map<std::string, std::string> reasons;  // for the other nodes
  };

  struct PodId {
    std::string uid;
    PodName name;
  };

  // A node whose registration is malformed offers nothing, and the error says why.
  Status UpdateNode(const Node& node);
  void RemoveNode(const std::string& uid);
  void UpdatePod(const Pod& pod);
  void RemovePod(const std::string& uid);

  // Remembers the pod for Reserve. A pod with a reservation fits only there.
  Filtered Filter(const Pod& pod, const std::vector<std::string>& nodes, Deadline now);

  // The one of `nodes` that the pod's node policy likes best.
  std::optional<std::string> Favourite(const Pod& pod, const std::vector<std::string>& nodes) const;

  // Books cards for a pod that Filter has seen, and returns its booking annotation. Repeating it
  // gives the same answer.
  StatusOr<std::string> Reserve(const std::string& uid, const std::string& node, Deadline now);

  // Drops a reservation that was last asked for before `cutoff`. Never drops a bound pod's booking.
  void CancelReservation(const std::string& uid, Deadline cutoff);
  std::vector<PodId> ReservationsBefore(Deadline cutoff) const;

  // Whether anything has been freed or added since the last TakePodsThatNowFit.
  bool has_new_room() const { return has_new_room_; }

  // The pods that Filter turned away and that fit now. Each is given once per rejection.
  std::vector<PodId> TakePodsThatNowFit();

  void ForgetPodsFilteredBefore(Deadline cutoff);

 private:
  struct NodeEntry {
    std::string uid;
    NodeCards cards;
    // kubelet fails a pod for good if it has too few. It has none while the plugin is down.
    std::int64_t slots = 0;
    std::int64_t slots_taken = 0;
  };

  struct Holder {
    PodName name;
    std::string node;
    Loads loads;
    std::int64_t slots;
    std::string allocated;
    std::optional<Deadline> reserved_at;  // absent once the pod is bound
  };

  struct Applicant {
    PodName name;
    Demand demand;
    std::int64_t slots;
    Deadline filtered_at;
    std::vector<std::string> rejected_by;  // empty if some node had room
  };

  Placement PlaceOn(const Applicant& applicant, const std::string& node) const;
  void Hold(const std::string& uid, Holder holder);
  void Release(const std::string& uid);

  std::map<std::string, NodeEntry> nodes_;  // by name; loads outlive a deleted Node, as its pods do
  std::map<std::string, Holder> holders_;   // by pod UID
  std::map<std::string, Applicant> applicants_;  // by pod UID
  bool has_new_room_ = false;
};

}  // namespace amvgpu
