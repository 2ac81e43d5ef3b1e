// Scenarios for table tests: objects arrive in steps, as in `plan`, and decisions settle after
// each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "tests/unit/support.h"

namespace amvgpu {

// With so many MI300X cards, and 16 CPUs.
json::value NodeOf(const std::string& name, int cards, const json::object& labels = {});

// `spec` is JSON.
json::value ObjectOf(const std::string& kind, const std::string& name, const std::string& spec);

// `more` holds further fields of its spec, as JSON without the braces.
json::value ProjectOf(const std::string& name, const std::string& gpus,
                      const std::string& more = "");

// A ClusterQueue in the cohort "all", with amd.com/gpu in each of these flavors, and the default
// LocalQueue of the namespace of the same name.
std::vector<json::value> QueueOf(const std::string& name,
                                 const std::vector<std::pair<std::string, int>>& quotas,
                                 const std::string& more = "");

// Pods NAME0, NAME1 and so on, each like `pod`.
std::vector<json::value> Copies(int count, const json::value& pod);

// The object with one more entry in its metadata's "labels" or "annotations".
json::value Marked(json::value object, const char* where, const std::string& key,
                   const std::string& value);

inline std::vector<json::value> operator+(std::vector<json::value> a,
                                          const std::vector<json::value>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

using Objects = std::vector<json::value>;

// Builds a pod, or with Job() a Job of such pods. Names are "namespace/name".
class PodOf {
 public:
  // It takes this percentage of one card's memory and CUs.
  explicit PodOf(std::string name, int percent = 100) : name_(std::move(name)), percent_(percent) {}

  PodOf& Cards(int cards) { return Limit("amd.com/gpu", std::to_string(cards)); }
  PodOf& Limit(const std::string& resource, const std::string& amount);
  PodOf& Priority(int priority) { return Spec("priority", priority); }
  PodOf& Spec(const std::string& key, json::value value);
  PodOf& Label(const std::string& key, const std::string& value);
  PodOf& Annotation(const std::string& key, const std::string& value);
  PodOf& Group(const std::string& name, int size);
  PodOf& Created(const std::string& time);

  json::value Job(int parallelism, const json::object& more_spec = {}) const;
  json::value Succeeded() const;
  operator json::value() const;  // NOLINT(google-explicit-constructor): tables list it as an object

 private:
  json::object Metadata() const;
  json::object PodSpec() const;

  std::string name_;
  int percent_;
  json::object limits_ = {{"amd.com/gpu", "1"}};
  json::object spec_;
  json::object labels_;
  json::object annotations_;
  std::string created_;
};

struct Scenario {
  const char* name;  // states the rule
  std::vector<std::vector<json::value>> steps;
  // By pod name, for all pods that do not simply run: the reason why it waits, after "evicted, " if
  // it was. A running pod may be listed with "on NODE".
  std::map<std::string, std::string> expected;
  std::vector<std::string> flags;  // the coordinator's
};

void ExpectOutcomeOf(const Scenario& scenario);

inline void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

class Scenarios : public testing::TestWithParam<Scenario> {};

#define AMVGPU_SCENARIOS(subject, ...)                                            \
  INSTANTIATE_TEST_SUITE_P(subject, Scenarios,                                    \
                           testing::ValuesIn(std::vector<Scenario>{__VA_ARGS__}), \
                           [](const auto& it) { return std::string(it.param.name); })

}  // namespace amvgpu
