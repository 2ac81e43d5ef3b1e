// LD_PRELOAD in a container's `env`. It wins over the device plugin's, and loses to a CDI spec's.
// So a container gets both its own libraries and the hook only if that one entry names them all.
#pragma once

#include <string_view>

#include "base/json.h"

namespace amvgpu {

inline constexpr const char* kPreloadVariable = "LD_PRELOAD";
inline constexpr std::string_view kHookInContainer = "/usr/local/vgpu/libamvgpu.so";

bool SetsPreload(const json::array& env);
bool PreloadsHook(const json::array& env);

// Unchanged if it preloads the hook already. Otherwise the hook comes first: it passes each call
// on, but a preloaded part of libc or of ROCm would not.
json::array WithHookPreloaded(json::array env);

// Whether `applied` is what `stored` becomes if the manifest from before WithHookPreloaded is
// applied to it again.
bool UndoesOnlyTheHook(const json::array& applied, const json::array& stored);

}  // namespace amvgpu
