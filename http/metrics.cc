#include "http/metrics.h"

#include <iterator>

namespace amvgpu::http {

void Metrics::Start(std::string_view name, std::string_view help, std::string_view type) {
  name_ = name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void Metrics::Add(double value, Labels labels, Labels more_labels, std::string_view suffix) {
  text_.append(name_).append(suffix);
  char separator = '{';
  for (const Labels& list : {labels, more_labels}) {
    for (const auto& [key, text] : list) {
      text_.append(1, std::exchange(separator, ',')).append(key).append("=\"");
      for (const char c : text) {
        if (c == '"' || c == '\\' || c == '\n') text_ += '\\';
        text_ += c == '\n' ? 'n' : c;
      }
      text_ += '"';
    }
  }
  text_ += fmt::format("{} {}\n", separator == ',' ? "}" : "", value);
}

Response Metrics::ToResponse() && {
  return {200, std::move(text_), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace amvgpu::http
