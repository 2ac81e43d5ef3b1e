// Orders for single cards, given through their node's annotations.
#pragma once

#include "console/views/cluster_view.h"
#include "kube/client.h"

namespace amvgpu::console {

StatusOr<NodeView> GetNode(kube::Client& client, const std::string& name);

// The cards or partitions that a word means: a name as in model/card_name.h, or one with "/N".
StatusOr<std::vector<Device>> FindCards(const NodeView& node, const std::string& word);

StatusOr<std::string> SetCordon(kube::Client& client, const std::string& node,
                                const std::vector<std::string>& cards, bool on);

// Waits for the plugin's answer.
StatusOr<std::string> ClearFaults(kube::Client& client, const std::string& node,
                                  const std::vector<std::string>& cards);

}  // namespace amvgpu::console
