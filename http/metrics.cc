#include "http/metrics.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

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
      const auto is_special = [](char c) { return c == '"' || c == '\\' || c == '\n'; };
      if (std::ranges::none_of(text, is_special)) {
        text_ += text;
      } else {
        text_ +=
            absl::StrReplaceAll(std::string(text), {{"\"", "\\\""}, {"\\", "\\\\"}, {"\n", "\\n"}});
      }
      text_ += '"';
    }
  }
  text_ += fmt::format("{} {}\n", separator == ',' ? "}" : "", value);
}

void Metrics::AddLater(size_t count, std::function<void(size_t, Metrics&)> add) {
  postponed_.push_back({std::exchange(text_, {}), name_, count, std::move(add)});
}

std::string Metrics::NextPiece() {
  constexpr size_t kPieceSize = 64 << 10;
  Metrics piece;
  while (!postponed_.empty() && piece.text_.size() < kPieceSize) {
    Postponed& family = postponed_.front();
    piece.text_ += std::exchange(family.text_before, {});
    piece.name_ = family.name;
    if (family.done < family.count) family.add(family.done++, piece);
    if (family.done == family.count) postponed_.pop_front();
  }
  return piece.text_.empty() ? std::exchange(text_, {}) : std::move(piece.text_);
}

Response Metrics::ToResponse() && {
  Response response{.content_type = "text/plain; version=0.0.4; charset=utf-8"};
  if (postponed_.empty()) {
    response.body = std::move(text_);
  } else {
    response.next_piece = [rest = std::move(*this)]() mutable { return rest.NextPiece(); };
  }
  return response;
}

}  // namespace amvgpu::http
