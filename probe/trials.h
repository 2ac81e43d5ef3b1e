// The probe's trials. Each runs in a process of its own, prints what it measures, and throws an
// Obstacle if it cannot go on. console/views/probe_checks.cc judges.
#pragma once

#include <cstdint>

namespace probe {

struct Sizes {
  std::uint64_t limit_mib;
  std::uint64_t beyond_cap_mib;  // 0 where the node has no dmem cap
};

// The versions of the kernel and the driver, and the gfx target.
void ReportMachine(const Sizes& sizes);

// Takes half of the limit with hipMalloc, tries to pass it, and makes a stream.
void TrySlice(const Sizes& sizes);
// With raw system calls: an allocation that the dmem cap must allow, and one that it must refuse.
void TryCap(const Sizes& sizes);

// These allocate in small steps, until one is refused or the sum is one step over the limit.
void FillAsyncPool(const Sizes& sizes);
void FillVirtualMemory(const Sizes& sizes);
void FillGem(const Sizes& sizes);
void FillExported(const Sizes& sizes);
void FillManaged(const Sizes& sizes);

// These print "size-WAY" and "use-WAY" for each way to ask.
void AskDrm(const Sizes& sizes);
void AskSysfs(const Sizes& sizes);
void AskSysfsWithoutLibc(const Sizes& sizes);

// HIP's count of CUs, and a cooperative launch of one block more than the slice can hold.
void TryCooperativeLaunch(const Sizes& sizes);
// Times a kernel, and samples cu_occupancy while it runs.
void TimeKernel(const Sizes& sizes);
// Times the same kernel on about half of the slice's CUs.
void TimeKernelOnFewerCus(const Sizes& sizes);

}  // namespace probe
