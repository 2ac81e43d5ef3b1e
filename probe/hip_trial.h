// What the probe asks of HIP. Each prints lines of a name and a value, and returns an exit status.
#pragma once

#include <cstddef>

namespace probe {

// Makes a stream, takes half of the limit, and then tries to pass it.
int TrySlice(size_t limit_mib);

// Tries one allocation that the dmem cap must refuse, and a small one that it must not.
int TryCap(size_t beyond_mib);

}  // namespace probe
