// Prometheus' text format. prometheus-cpp would keep an object for each series, which for the pods
// of a large cluster takes more memory than all else together.
#pragma once

#include <deque>
#include <functional>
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
  // For a family with very many series: `add` is called for each number below `count`, but only
  // while the response is sent. So the page is never whole in memory.
  void AddLater(size_t count, std::function<void(size_t, Metrics&)> add);

  Response ToResponse() &&;

 private:
  struct Postponed {
    std::string text_before;
    std::string name;
    size_t count;
    std::function<void(size_t, Metrics&)> add;
    size_t done = 0;
  };

  std::string NextPiece();
  void Start(std::string_view name, std::string_view help, std::string_view type);

  std::string name_;
  std::deque<Postponed> postponed_;
  std::string text_;  // after all that is postponed
};

}  // namespace amvgpu::http
