// One plain answer to why a pod waits or has failed, or what it has.
#pragma once

#include "cli/views/picture.h"

namespace amvgpu::cli {

// What is known of the subject beyond the picture.
struct Dossier {
  ObjectKey subject;                          // a pod, or an owner
  std::optional<SeenPod> pod;                 // absent if it is gone, or was never made
  std::map<std::string, json::value> owners;  // by kind
  std::vector<SeenEvent> events;              // the oldest first
};

// Of these owners' pods, the one that best shows what is wrong; or null.
const SeenPod* PodToExplain(const Picture& picture, const std::vector<ObjectKey>& owners);

// kNotFound if there is no trace of the subject.
StatusOr<json::value> ExplainView(const Picture& picture, const Dossier& dossier);

}  // namespace amvgpu::cli
