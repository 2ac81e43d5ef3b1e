#pragma once

#include "console/explain/explain.h"

namespace amvgpu::console {

inline json::value AnswerView(const ClusterView& cluster, const ExplainInputs& inputs) {
  return ExplainView(cluster, inputs, Explain(cluster, inputs).value());
}

}  // namespace amvgpu::console
