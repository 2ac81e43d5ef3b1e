#include "api/versions.h"

#include "tests/unit/support.h"

namespace amvgpu {
namespace {

TEST(Skew, TheSchedulerMayBeOneMinorVersionOlderAndNeverNewer) {
  using enum Skew::Kind;
  const std::vector<std::tuple<const char*, const char*, Skew::Kind>> cases = {
      {"k8s/kube-scheduler:v1.34.0", "v1.34.3-eks-113cf36", kNone},
      {"k8s/kube-scheduler:v1.33.9", "v1.34.3+k3s1", kAtLimit},
      {"k8s/kube-scheduler:v1.32.9", "v1.34.3", kUnsupported},
      {"mirror:5000/kube-scheduler:1.35@sha256:ab", "v1.34.3", kUnsupported},
      {"mirror:5000/kube-scheduler", "v1.34.3", kNone},
      {"kube-scheduler:latest", "v1.34.3", kNone},
      {"kube-scheduler:v1.34.0", "", kNone}};
  for (const auto& [image, server, kind] : cases)
    EXPECT_EQ(SkewBetween(image, server).kind, kind) << image << " on " << server;
}

TEST(Skew, TheRightImageKeepsItsRegistryAndDropsTheVendorsSuffix) {
  const std::string image = "mirror:5000/kube-scheduler:v1.36.0@sha256:ab";
  EXPECT_EQ(WithTag(image, SkewBetween(image, "v1.33.5-gke.1080000").right_tag),
            "mirror:5000/kube-scheduler:v1.33.5");
}

}  // namespace
}  // namespace amvgpu
