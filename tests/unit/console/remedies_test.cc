// Each piece of advice is followed as it is written, in a plan that plays the controllers.
#include <random>
#include <regex>

#include "api/names.h"
#include "api/registration.h"
#include "base/text.h"
#include "console/plan/object_store.h"
#include "tests/unit/console/explaining.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu::console {
namespace {

// At a path such as "/spec/replicas". It makes what is missing.
json::value& Field(json::value& object, const std::string& path) {
  json::value* place = &object;
  for (const std::string& key : SplitList(path, '/')) {
    if (place->is_null()) place->emplace_object();
    place = place->is_array() ? &place->at(std::stoul(key)) : &place->as_object()[key];
  }
  return *place;
}

json::value DeploymentOf(const json::value& pod, int replicas) {
  json::value deployment = {{"kind", "Deployment"}, {"metadata", At(pod, {"metadata"})}};
  Field(deployment, "/spec/replicas") = replicas;
  Field(deployment, "/spec/template/spec") = At(pod, {"spec"});
  return deployment;
}

void SetHealth(json::value& node, bool healthy) {
  json::value& text = node.at("metadata").at("annotations").at(names::kRegistration);
  std::vector<Device> devices = DecodeDevices(AsString(text)).value();
  devices.front().healthy = healthy;
  text = EncodeDevices(devices);
}

// Objects arrive one by one. The last is the pod "a/subject".
class AdvisedCluster {
 public:
  explicit AdvisedCluster(Objects objects) : objects_(std::move(objects)) {
    for (json::value& object : objects_) {
      Field(object, "/metadata/uid") = ToText(At(object, {"kind"})) + NameOf(object);
      if (At(object, {"kind"}) == "Node")
        object.at("status").at("allocatable").as_object()[names::kGpu] = "80";
      // So that the plan takes a quota that is more than the cluster has.
      if (At(object, {"kind"}) == "Project") Field(object, "/status") = json::object();
      Apply({object});
    }
    Apply({});
  }

  bool Runs() const {
    const auto& pods = store_.planner().pods();
    return std::ranges::any_of(pods, [](const PlannedPod& it) {
      return it.pod.name.name == "subject" && it.state == PlannedPod::State::kRunning;
    });
  }

  json::value Explain() const {
    ClusterView cluster{.now = store_.planner().cache().now() + 1, .sees_nodes = true};
    ExplainInputs inputs{{"Pod", "a", "subject"}};
    for (const json::value& object : objects_) {
      const std::string kind = AsString(At(object, {"kind"}));
      if (kind == "Node") cluster.nodes[NameOf(object)] = ReadNodeView(object);
      if (kind == "Project") cluster.projects[NameOf(object)] = object;
      if (kind == "Deployment" || kind == "Job") inputs.rules.push_back({kind, object});
    }
    for (const PlannedPod& planned : store_.planner().pods()) {
      if (!planned.is_live()) continue;
      PodView& pod = cluster.pods[planned.pod.name] = {planned.pod};
      pod.card_node = pod.node;
      pod.allocations = ReadAllocations(pod).value_or(Allocations());
    }
    inputs.pod = cluster.pods.at({"a", "subject"});
    return AnswerView(cluster, inputs);
  }

  // Returns the kind of advice.
  std::string Follow(const json::value& answer, const json::value& fix) {
    const std::string what = AsString(At(fix, {"what"}));
    const std::vector<std::string> words = SplitList(AsString(At(fix, {"command"})), ' ');
    if (what.starts_with("Ask for less")) return AskForLess(what);
    if (what.starts_with("Drop rack")) {
      objects_.back().at("spec").as_object().erase("nodeSelector");
      return Apply({objects_.back()}), "selector";
    }
    if (what.starts_with("Repair the card")) {
      SetHealth(Named("Node", words.back()), true);
      return Apply({Named("Node", words.back())}), "repair";
    }
    if (what.starts_with("Wait until")) return EndPods(At(answer, {"holders"}));
    if (Contains(words, "set-quota")) return SetQuota(words);
    if (Contains(words, "release")) {
      Named("Project", "b").at("spec").as_object().erase("nodes");
      return Apply({Named("Project", "b")}), "release";
    }
    Objects changed;
    for (const std::string& word : words) {
      if (word.starts_with("deployment/"))
        Field(changed.emplace_back(Named("Deployment", word.substr(11))), "/spec/replicas") = 0;
      if (Contains(words, "annotate") && word.starts_with('w'))
        changed.push_back(Marked(Owner(word), "annotations", names::kMovable, "true"));
    }
    Apply(changed);
    return changed.empty() ? "unknown: " + what : words.at(1);
  }

 private:
  void Apply(const Objects& objects) {
    std::vector<Manifest> manifests;
    manifests.reserve(objects.size());
    for (const json::value& object : objects)
      manifests.push_back({AsString(At(object, {"kind"})), object});
    std::vector<std::string> warnings;
    ASSERT_EQ(Outcome(store_.Step(std::move(manifests), warnings)), "ok");
  }

  json::value& Named(const char* kind, const std::string& name) {
    return *FindIf(objects_, [&](const json::value& it) {
      return At(it, {"kind"}) == kind && NameOf(it) == name;
    });
  }

  json::value& Owner(const std::string& pod) {
    return *FindIf(objects_, [&](const json::value& it) {
      return NameOf(it) == pod.substr(0, pod.find('-'));
    });
  }

  std::string AskForLess(const std::string& what) {
    json::object& limits =
        Field(objects_.back(), "/spec/containers/0/resources/limits").as_object();
    const std::regex size(R"((amd\.com/\w+): (\d+))");
    for (std::sregex_iterator it(what.begin(), what.end(), size), end; it != end; ++it) {
      limits[it->str(1)] = it->str(2);
      if (it->str(1) == names::kGpuMemory) limits.erase(names::kGpuMemoryPercent);
    }
    Apply({objects_.back()});
    return Mentions(what, "amd.com/gpu:") ? "fewer cards" : "smaller";
  }

  std::string EndPods(const json::value& holders) {
    Objects ended;
    for (const json::value& it : AsArray(holders))
      ended.push_back(
          PodOf(AsString(At(it, {"namespace"})) + "/" + AsString(At(it, {"pod"}))).Succeeded());
    Apply(ended);
    return "wait";
  }

  std::string SetQuota(const std::vector<std::string>& words) {
    json::value& project = Named("Project", "a");
    for (size_t i = 5; i + 1 < words.size(); i += 2) {
      const std::string& value = words[i + 1];
      if (words[i] == "--gpus") Field(project, "/spec/quota/gpus") = value;
      if (words[i] == "--limit-gpus") Field(project, "/spec/limit/gpus") = value;
      if (words[i] == "--zones")
        Field(project, "/spec/zones") =
            value == "none" ? json::array() : ToJsonArray(SplitList(value));
    }
    Apply({project});
    return words.at(words.size() - 2);
  }

  Objects objects_;
  ObjectStore store_{Settings()};
};

Objects RandomCluster(std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const auto pod = [&](const std::string& name) {
    PodOf made(name, std::array{25, 50, 50, 100}.at(below(4)));
    return made.Cards(below(5) == 0 ? 2 + below(2) : 1).Priority(below(6) == 0 ? 5 : 0);
  };
  Objects objects;
  for (int i = 0, nodes = 1 + below(3); i < nodes; ++i) {
    objects.push_back(
        NodeOf(fmt::format("n{}", i), 1 + below(2),
               {{"amvgpu.io/zone", i == 0 ? "east" : "west"}, {"rack", std::to_string(i)}}));
    if (below(6) == 0) SetHealth(objects.back(), false);
  }
  if (below(4) > 0) {
    constexpr std::array kOfA = {"", "", R"("zones": ["east"])", R"("zones": ["typo"])",
                                 R"("limit": {"gpus": "1"})"};
    objects.push_back(ProjectOf("a", below(2) == 0 ? "0.5" : "1", kOfA.at(below(5))));
    objects.push_back(
        ProjectOf("b", std::to_string(below(3)), below(4) == 0 ? R"("nodes": ["n0"])" : ""));
  }
  for (int i = 0, workloads = below(6); i < workloads; ++i) {
    const PodOf made = pod(fmt::format("{}/w{}", below(2) == 0 ? "a" : "b", i));
    const int kind = below(4);
    objects.push_back(kind == 0   ? made.Job(1)
                      : kind == 1 ? json::value(made)
                                  : DeploymentOf(made, 1 + below(2)));
  }
  PodOf subject = pod("a/subject");
  if (below(6) == 0) subject.Spec("nodeSelector", json::object{{"rack", "1"}});
  objects.push_back(subject);
  return objects;
}

TEST(Remedies, EachOneLetsThePodRun) {
  std::set<std::string> kinds;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);  // NOLINT(cert-msc32-c, cert-msc51-cpp): tests are repeatable
    const Objects objects = RandomCluster(random);
    const AdvisedCluster before(objects);
    if (before.Runs()) continue;
    const json::value answer = before.Explain();
    for (const json::value& fix : AsArray(At(answer, {"fixes"}))) {
      const std::string what = AsString(At(fix, {"what"}));
      if (what.starts_with("No single change")) continue;
      AdvisedCluster after(objects);
      kinds.insert(after.Follow(answer, fix));
      ASSERT_TRUE(after.Runs()) << "seed " << seed << ": " << what << " in " << ToText(answer);
    }
  }
  EXPECT_THAT(kinds, ElementsAre("--gpus", "--limit-gpus", "--zones", "annotate", "fewer cards",
                                 "release", "repair", "scale", "selector", "smaller", "wait"));
}

std::string AnswerFor(const Objects& objects) { return ToText(AdvisedCluster(objects).Explain()); }

TEST(Remedies, NobodyIsToldToWaitForAnotherTeamsService) {
  EXPECT_THAT(
      AnswerFor({NodeOf("n", 1), ProjectOf("a", "0"), ProjectOf("b", "1"),
                 DeploymentOf(PodOf("b/web"), 1), PodOf("a/subject")}),
      testing::AllOf(HasSubstr("controllers that replace them"),
                     testing::Not(HasSubstr("Wait until")), testing::Not(HasSubstr("scale"))));
}

TEST(Remedies, TheHeadlineNamesAZoneOrAnAssignedNode) {
  EXPECT_THAT(
      AnswerFor({NodeOf("n", 1), ProjectOf("a", "0", R"("zones": ["typo"])"), PodOf("a/subject")}),
      HasSubstr("It would fit, but project a may use only the zone typo, where there is no node."));
  EXPECT_THAT(AnswerFor({NodeOf("n", 1), ProjectOf("a", "0"),
                         ProjectOf("b", "1", R"("nodes": ["n"])"), PodOf("a/subject")}),
              HasSubstr("It would fit, but node n is assigned to project b."));
}

TEST(Remedies, FiguresAreThoseOfNowAndNameCardsByTheirAddresses) {
  EXPECT_THAT(
      AnswerFor({NodeOf("n", 2), PodOf("b/first"), PodOf("b/second", 50), PodOf("a/subject")}),
      testing::ContainsRegex(
          "largest free piece is 98296 MiB and 152 of 304 CUs, on card 0000:[0-9a-f:.]+ of"));
}

TEST(Remedies, ASchedulerThatNeverAnswersIsNamed) {
  ExplainInputs inputs{{"Pod", "team", "p"}, PodView()};
  inputs.pod->scheduler = "volcano";
  inputs.pod->condition.reason = "Admitted";
  EXPECT_THAT(ToText(AnswerView({.now = 60'000, .sees_nodes = true}, inputs)),
              HasSubstr("names the scheduler volcano"));
  EXPECT_THAT(ToText(AnswerView({.now = 1000, .sees_nodes = true}, inputs)),
              testing::Not(HasSubstr("Probably")));
}

}  // namespace
}  // namespace amvgpu::console
