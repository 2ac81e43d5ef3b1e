#include "console/views/probe_checks.h"

#include <algorithm>
#include <cmath>

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu::console {
namespace {

using Verdict = ProbeCheck::Verdict;

ProbeCheck Conclude(ProbeCheck check, Verdict verdict, std::string reason, std::string fix = "") {
  check.verdict = verdict;
  check.reason = std::move(reason);
  check.fix = std::move(fix);
  return check;
}

class ProbeChecks {
 public:
  ProbeChecks(const ProbedSlice& slice, const ProbeParts& parts)
      : slice_(slice), parts_(parts), limit_(slice.memory.count) {}

  std::vector<ProbeCheck> Run() const {
    return {CheckMalloc(),
            CheckAllocator("async", "hipMallocAsync"),
            CheckAllocator("vmm", "hipMemCreate, with each buffer exported and released,"),
            CheckAllocator("gem", "DRM's GEM_CREATE", /*loads_hip=*/false),
            CheckAllocator("export", "KFD, with each buffer imported into DRM and then freed,",
                           /*loads_hip=*/false),
            CheckAllocator("managed", "a prefetch of managed memory"),
            CheckSizes("drm", "DRM's queries"),
            CheckSizes("sysfs", "sysfs files, opened through libc,"),
            CheckMount(),
            CheckMask(),
            CheckCount(),
            CheckGrid(),
            CheckTiming(),
            CheckOccupancy(),
            CheckCap()};
  }

 private:
  const ProbePart& Part(const std::string& name) const { return PartOf(parts_, name); }

  ProbeCheck Unmeasured(ProbeCheck check, const ProbePart& part) const {
    if (!part["error"].empty()) return Conclude(std::move(check), Verdict::kUnknown, part["error"]);
    if (parts_.contains("machine"))
      return Conclude(std::move(check), Verdict::kUnknown,
                      "the probe ended before it measured this");
    return Conclude(std::move(check), Verdict::kUnknown,
                    "the probe of this node's plugin is too old to measure this", "upgrade amvgpu");
  }

  // A refusal shows a limit only if the card had the memory.
  static ProbeCheck PassIfCardHad(std::int64_t mib, ProbeCheck check, const ProbePart& part,
                                  std::string reason) {
    const std::optional<std::int64_t> free = part.Number("free");
    if (!free)
      return Conclude(std::move(check), Verdict::kUnknown,
                      "the driver does not say whether the card was full");
    if (*free < mib)
      return Conclude(std::move(check), Verdict::kUnknown,
                      "the card is too full to tell a limit from a lack of memory",
                      "try again when it is less busy");
    return Conclude(std::move(check), Verdict::kPass, std::move(reason));
  }

  ProbeCheck CheckMalloc() const {
    const ProbePart& part = Part("slice");
    ProbeCheck check{
        "memory",
        fmt::format("HIP sees {} MiB, grants half of that, and refuses more than all", limit_)};
    if (part["beyond"].empty()) return Unmeasured(check, part);
    check.measured = fmt::format(
        "with a limit of {} MiB, HIP sees {}; half of the limit is {}, and more than all is {}",
        limit_, part["total"], part["within"], part["beyond"]);
    if (part.Number("total") != limit_)
      return Conclude(check, Verdict::kFail, "HIP does not report the slice's size");
    if (part["within"] != "granted")
      return Conclude(check, Verdict::kFail, "the slice's memory cannot be had");
    return part["beyond"] == "refused" ? Conclude(check, Verdict::kPass, "the limit holds")
                                       : Conclude(check, Verdict::kFail, "the limit does not hold");
  }

  ProbeCheck CheckAllocator(const char* name, const char* allocator, bool loads_hip = true) const {
    constexpr std::int64_t kTwoSteps = 128;
    const ProbePart& part = Part(name);
    ProbeCheck check{name, fmt::format("at most {} MiB", limit_)};
    const std::optional<std::int64_t> granted = part.Number("granted");
    if (!granted) return Unmeasured(check, part);
    check.measured = fmt::format("{} got {} MiB", allocator, *granted);
    if (*granted > limit_) return Conclude(check, Verdict::kFail, "the limit does not hold");
    // The runtime's scratch memory and save areas can take over half of a small slice.
    if (*granted < limit_ / 4)
      return Conclude(check, Verdict::kUnknown, "it stopped too far below the limit to tell why");
    if (!loads_hip && *granted < limit_ - kTwoSteps && part.Number("free") >= kTwoSteps)
      return Conclude(check, Verdict::kFail, "the slice's memory cannot be had");
    return PassIfCardHad(kTwoSteps, check, part, "the limit holds");
  }

  // The readings whose names have this prefix, as "NAME VALUE", and the largest.
  struct Readings {
    std::vector<std::string> texts;
    std::int64_t largest = 0;
  };
  static Readings ReadingsOf(const ProbePart& part, std::string_view prefix) {
    Readings readings;
    for (const auto& [name, value] : part.values) {
      const std::optional<std::int64_t> mib = ParseNumber<std::int64_t>(value);
      if (!name.starts_with(prefix) || !mib) continue;
      readings.texts.push_back(name.substr(prefix.size()) + " " + value);
      readings.largest = std::max(readings.largest, *mib);
    }
    return readings;
  }

  // A size may be smaller, as that of the part which the CPU can see is.
  ProbeCheck CheckSizes(const char* name, const char* ways) const {
    const ProbePart& part = Part(name);
    ProbeCheck check{name, fmt::format("a size of {} MiB", limit_)};
    const Readings sizes = ReadingsOf(part, "size-");
    const Readings uses = ReadingsOf(part, "use-");
    const std::optional<std::int64_t> real = part.Number("real");
    if (sizes.texts.empty() || !real || !part["error"].empty()) return Unmeasured(check, part);
    const std::int64_t own = part.Number("own").value_or(0);
    check.measured = fmt::format("{} give these sizes in MiB: {}", ways, Join(sizes.texts, ", "));
    if (!uses.texts.empty()) {
      check.expected += fmt::format(", of which {} are used", own);
      check.measured += "; and these uses: " + Join(uses.texts, ", ");
    }
    if (sizes.largest > limit_ || sizes.largest < std::min(limit_, *real))
      return Conclude(check, Verdict::kFail, "a size is not the slice's");
    if (!uses.texts.empty() && uses.largest != own)
      return Conclude(check, Verdict::kFail, "a use is not the slice's");
    if (uses.texts.empty() && *real <= limit_)
      return Conclude(check, Verdict::kUnknown, "the card's own VRAM is no larger than the slice");
    return Conclude(check, Verdict::kPass, "each shows the slice");
  }

  ProbeCheck CheckMount() const {
    ProbeCheck check = CheckSizes("mount", "raw system calls, as Go makes them,");
    check.is_limit = false;
    return check;
  }

  ProbeCheck CheckMask() const {
    const ProbePart& part = Part("slice");
    ProbeCheck check{"mask", fmt::format("a mask of {} CUs on each queue", slice_.cus.count)};
    if (part["traced"] != "yes")
      return Conclude(check, Verdict::kUnknown, "the pod may not trace its own child",
                      "allow ptrace on this node");
    check.measured =
        fmt::format("the queues' masks have [{}] CUs, where 0 is no mask", Join(part.queues, ", "));
    return MaskOfAllQueues(part) == slice_.cus.count
               ? Conclude(check, Verdict::kPass, "the driver took each mask")
               : Conclude(check, Verdict::kFail, "a queue lacks the slice's mask");
  }

  // Nothing unless there are queues, and all have masks of one size.
  static std::optional<std::int64_t> MaskOfAllQueues(const ProbePart& part) {
    const auto differs = [&](const std::string& cus) {
      return cus != part.queues[0] || cus == "0";
    };
    if (part.queues.empty() || FindIf(part.queues, differs) != nullptr) return std::nullopt;
    return ParseNumber<std::int64_t>(part.queues[0]);
  }

  ProbeCheck CheckCount() const {
    const ProbePart& part = Part("grid");
    const std::int64_t expected = slice_.cus.count / slice_.cus_per_wgp;
    const char* const unit = slice_.cus_per_wgp == 1 ? "CUs" : "WGPs";
    ProbeCheck check{"cus", fmt::format("{} {}", expected, unit)};
    const std::optional<std::int64_t> count = part.Number("multiprocessors");
    if (!count) return Unmeasured(check, part);
    check.measured = fmt::format("HIP reports {} {}", *count, unit);
    return *count == expected
               ? Conclude(check, Verdict::kPass, "programs size their launches for the slice")
               : Conclude(check, Verdict::kFail, "programs size their launches wrongly");
  }

  ProbeCheck CheckGrid() const {
    const ProbePart& part = Part("grid");
    ProbeCheck check{"grid", "a cooperative launch that the slice cannot hold is refused"};
    const std::optional<std::int64_t> fitting = part.Number("fitting");
    if (!fitting || part["oversized"].empty()) return Unmeasured(check, part);
    check.measured = fmt::format("{} blocks fit, and a cooperative launch of {} is {}", *fitting,
                                 *fitting + 1, part["oversized"]);
    if (*fitting <= 0)
      return Conclude(check, Verdict::kUnknown, "by KFD's topology, no block fits");
    return part["oversized"] == "refused"
               ? Conclude(check, Verdict::kPass, "it cannot hang the card")
               : Conclude(check, Verdict::kFail, "a kernel that waits for its grid would hang");
  }

  // On fewer CUs, the kernel slows down by a factor of 1 if masks have no effect, by the ratio of
  // the masks if both hold, and by more if the slice had the whole device. The dispatcher does not
  // use uneven masks fully, so the bounds lie halfway between those, on a logarithmic scale.
  ProbeCheck CheckTiming() const {
    constexpr std::int64_t kShortestMicroseconds = 2000;
    constexpr double kMostNoise = 1.15;
    const ProbePart& wide = Part("timing");
    const ProbePart& narrow = Part("narrow");
    ProbeCheck check{"timing", "a kernel's time is in inverse proportion to its mask's CUs"};
    for (const ProbePart* part : {&wide, &narrow}) {
      if (!part->Number("fastest-us") || !part->Number("median-us"))
        return Unmeasured(check, *part);
    }
    const auto time = [](const ProbePart& part, const char* name = "fastest-us") {
      return static_cast<double>(*part.Number(name));
    };
    const std::optional<std::int64_t> fewer = MaskOfAllQueues(narrow);
    if (!fewer || *fewer >= slice_.cus.count)
      return Conclude(check, Verdict::kUnknown, "no narrower mask was seen to reach the driver");
    check.measured = fmt::format("a kernel took {:.1f} ms in the slice of {} CUs, and {:.1f} on {}",
                                 time(wide) / 1000, slice_.cus.count, time(narrow) / 1000, *fewer);
    for (const ProbePart* part : {&wide, &narrow}) {
      if (time(*part) < kShortestMicroseconds)
        return Conclude(check, Verdict::kUnknown, "the kernel is too short to be timed");
      if (time(*part, "median-us") > time(*part) * kMostNoise)
        return Conclude(check, Verdict::kUnknown, "the times vary too much",
                        "try again when the card is less busy");
    }
    const double if_masked = static_cast<double>(slice_.cus.count) / static_cast<double>(*fewer);
    const double if_whole =
        static_cast<double>(slice_.device_cus.count) / static_cast<double>(*fewer);
    const double least = std::sqrt(if_masked);
    const double most = std::sqrt(if_masked * if_whole);
    check.expected = fmt::format("{:.1f} to {:.1f} times as long on {} CUs", least, most, *fewer);
    const double slowdown = time(narrow) / time(wide);
    if (slowdown < least) return Conclude(check, Verdict::kFail, "masks have too little effect");
    if (slowdown > most)
      return Conclude(check, Verdict::kFail, "the slice computes on more CUs than it was granted");
    return Conclude(check, Verdict::kPass, "the mask limits the kernel");
  }

  // The kernel samples one compute die and multiplies, so it may be off by a unit.
  ProbeCheck CheckOccupancy() const {
    constexpr std::int64_t kFewestSamples = 10;
    const ProbePart& part = Part("timing");
    const std::int64_t least = std::max<std::int64_t>(slice_.cus.count / 2, 1);
    const std::int64_t most = slice_.cus.count + slice_.cu_unit;
    ProbeCheck check{"waves", fmt::format("a peak of {} to {} CUs", least, most)};
    const std::optional<std::int64_t> peak = part.Number("occupancy");
    if (!peak) return Unmeasured(check, part);
    const std::int64_t samples = part.Number("samples").value_or(0);
    check.measured = fmt::format("cu_occupancy reached {} CUs in {} samples", *peak, samples);
    if (*peak > most)
      return Conclude(check, Verdict::kFail, "the kernel's waves fill more CUs than the slice has");
    if (samples < kFewestSamples)
      return Conclude(check, Verdict::kUnknown, "too few samples were taken while the kernel ran");
    if (*peak >= least) return Conclude(check, Verdict::kPass, "the waves stay in the slice");
    check.is_limit = false;
    return Conclude(check, Verdict::kFail, "the counter misses a kernel that fills the slice");
  }

  ProbeCheck CheckCap() const {
    const ProbePart& part = Part("cap");
    const std::int64_t beyond = slice_.beyond_cap.count;
    ProbeCheck check{"dmem", "without the hook, memory over the slice and the headroom is refused"};
    if (beyond == 0) return Conclude(check, Verdict::kUnknown, slice_.no_cap);
    if (part["within"] == "refused") {
      check.measured = "without the hook, memory within the slice is refused";
      // It is the cap's fault only if the card had the memory.
      check = PassIfCardHad(beyond, check, part, "the cap is too low");
      if (check.verdict == Verdict::kPass) check.verdict = Verdict::kFail;
      return check;
    }
    if (part["within"].empty() || part["beyond"].empty()) return Unmeasured(check, part);
    check.measured = fmt::format("without the hook, {} MiB are {}", beyond, part["beyond"]);
    return part["beyond"] == "refused" ? PassIfCardHad(beyond, check, part, "the cap holds")
                                       : Conclude(check, Verdict::kFail, "the cap does not hold");
  }

  const ProbedSlice& slice_;
  const ProbeParts& parts_;
  const std::int64_t limit_;
};

}  // namespace

std::optional<std::int64_t> ProbePart::Number(const char* name) const {
  const std::optional<std::uint32_t> number = ParseNumber<std::uint32_t>((*this)[name]);
  return number ? std::optional<std::int64_t>(*number) : std::nullopt;
}

const ProbePart& PartOf(const ProbeParts& parts, const std::string& name) {
  static const ProbePart none;
  const ProbePart* const part = Find(parts, name);
  return part == nullptr ? none : *part;
}

ProbeParts ReadProbeLog(const std::string& log) {
  ProbeParts parts;
  ProbePart* part = &parts["slice"];  // 0.2.0 does not name its first part
  for (const std::string& line : SplitList(log, '\n')) {
    const std::string name = line.substr(0, line.find(' '));
    const std::string value = line.substr(line.find(' ') + 1);
    if (name == "part") part = &parts[value];
    if (name == "queue") part->queues.push_back(value);
    part->values[name] = value;
  }
  return parts;
}

std::vector<ProbeCheck> CheckProbe(const ProbedSlice& slice, const ProbeParts& parts) {
  return ProbeChecks(slice, parts).Run();
}

}  // namespace amvgpu::console
