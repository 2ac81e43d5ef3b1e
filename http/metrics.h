// Prometheus' text format. prometheus-cpp would keep an object for each series, which for the pods
// of a large cluster takes more memory than all else together.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "http/server.h"

namespace amvgpu::http {

class Metrics {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // Starts a family. Its series follow.
  void Gauge(std::string_view name, std::string_view help) { Start(name, help, "gauge"); }
  void Counter(std::string_view name, std::string_view help) { Start(name, help, "counter"); }
  void Histogram(std::string_view name, std::string_view help) { Start(name, help, "histogram"); }
  void Add(double value, Labels labels = {}, Labels more_labels = {}, std::string_view suffix = "");

  Response ToResponse() &&;

 private:
  void Start(std::string_view name, std::string_view help, std::string_view type);

  std::string name_;
  std::string text_;
};

}  // namespace amvgpu::http
