// What the plugin and its supervisor have agreed on. They are always of the same release.
#pragma once

#include <fmt/core.h>

#include <string>

#include "base/files.h"

namespace amvgpu {

inline constexpr const char* kSupervisorName = "amvgpu-supervisor";

// Set in a supervised plugin: the paths of the sockets that are being relayed, oldest first, one on
// each line.
inline constexpr const char* kRelayedSocketsVariable = "AMVGPU_RELAYED_SOCKETS";
// How the previous plugin has ended, if there was one.
inline constexpr const char* kLastCrashVariable = "AMVGPU_LAST_CRASH";

// The plugin's end of a pair of packet sockets. Each order is a letter and a socket's path, and is
// answered with one letter.
inline constexpr int kOrdersDescriptor = 3;
inline constexpr char kOrderToRelay = '+';
inline constexpr char kOrderToClose = '-';
// If the plugin crashes, close this socket, so that the next one must register.
inline constexpr char kOrderNotToPassOn = '!';
inline constexpr char kOrderDone = 'y';
inline constexpr char kOrderFailed = 'n';

// A gRPC trailer by which the plugin marks an error as its answer. Without it, the error means that
// the plugin has not answered.
inline constexpr const char* kAnsweredTrailer = "amvgpu-answered";

// No release takes a socket with this prefix for another instance's.
inline constexpr std::string_view kInnerSocketPrefix = "amvgpu_inner.";

// Where the plugin listens, while its supervisor listens on `socket`.
inline std::string InnerSocketOf(const std::string& socket) {
  return fmt::format("{}/{}{}", FolderOf(socket), kInnerSocketPrefix, BaseName(socket));
}

}  // namespace amvgpu
