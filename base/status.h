// Errors as values, with formatted messages.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace amvgpu {

using absl::OkStatus;
using absl::Status;
using absl::StatusCode;
using absl::StatusOr;

template <typename... Args>
Status Error(StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return Status(code, fmt::format(format, std::forward<Args>(args)...));
}

// Bad input.
template <typename... Args>
Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return Error(StatusCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

// Something that may work later.
template <typename... Args>
Status Unavailable(fmt::format_string<Args...> format, Args&&... args) {
  return Error(StatusCode::kUnavailable, format, std::forward<Args>(args)...);
}

inline std::string Message(const Status& status) { return std::string(status.message()); }

// Puts "context: " before an error's message.
inline Status WithContext(const Status& status, std::string_view context) {
  return status.ok() ? status : Error(status.code(), "{}: {}", context, Message(status));
}

}  // namespace amvgpu

#define RETURN_IF_ERROR(expression)                                           \
  do {                                                                        \
    if (absl::Status returned_status = (expression); !returned_status.ok()) { \
      return returned_status;                                                 \
    }                                                                         \
  } while (false)

#define AMVGPU_PASTE_TOKENS(a, b) a##b
#define AMVGPU_PASTE(a, b) AMVGPU_PASTE_TOKENS(a, b)

// ASSIGN_OR_RETURN(const int count, CountCards());
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, ...)                                                         \
  auto AMVGPU_PASTE(result_, __LINE__) = (__VA_ARGS__);                                       \
  if (!AMVGPU_PASTE(result_, __LINE__).ok()) return AMVGPU_PASTE(result_, __LINE__).status(); \
  target = *std::move(AMVGPU_PASTE(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
