#include "console/actions/secrets.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "api/names.h"
#include "base/text.h"
#include "console/actions/projects.h"
#include "console/live/session.h"
#include "console/manifests/manifests.h"
#include "kube/paths.h"

namespace amvgpu::console {
namespace {

bool IsAssigned(const json::value& secret) {
  return !At(secret, {"metadata", "labels", names::kAssigned}).is_null();
}

StatusOr<json::value> GetSource(kube::Client& client, const std::string& source) {
  const std::vector<std::string> parts = SplitList(source, '/');
  if (parts.size() != 2) return Invalid("name the secret as NAMESPACE/NAME, not {}", Quote(source));
  ASSIGN_OR_RETURN(json::value secret,
                   client.Get(kube::ObjectPath({"Secret", parts[0], parts[1]}), kube::Soon()));
  if (At(secret, {"type"}) == "kubernetes.io/service-account-token")
    return Invalid("{} is a service account's token, which belongs to its own namespace", source);
  return secret;
}

constexpr std::array kCredentials = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"};

const json::value& KindOf(const json::value& copy) {
  return At(copy, {"metadata", "labels", names::kAssigned});
}

std::string SourceOf(const json::value& copy) {
  return AsString(At(copy, {"metadata", "annotations", names::kCopiedFrom}));
}

// What the copy's data would be, were it made from `source` now.
json::object RenewedData(const json::value& copy, const json::value& source) {
  if (KindOf(copy) != "bucket") return AsObject(At(source, {"data"}));
  json::object data = AsObject(At(copy, {"data"}));
  for (const char* key : kCredentials) {
    data.erase(key);
    if (!At(source, {"data", key}).is_null()) data[key] = At(source, {"data", key});
  }
  return data;
}

const char* StateOf(kube::Client& client, const json::value& copy) {
  if (SourceOf(copy).empty()) return "Current";
  const StatusOr<json::value> source = GetSource(client, SourceOf(copy));
  if (!source.ok()) return absl::IsNotFound(source.status()) ? "SourceGone" : "Unknown";
  return RenewedData(copy, *source) == AsObject(At(copy, {"data"})) ? "Current" : "Changed";
}

StringMap RecordedSources(const json::value& project) {
  const std::string text =
      AsString(At(project, {"metadata", "annotations", names::kSecretSources}));
  return ReadLabels(ParseJson(text).value_or(nullptr));
}

// A bucket takes only two keys of its source, so the record says which kind the copy is.
std::string RecordOf(const json::value& kind, const std::string& source) {
  return kind == "bucket" && !source.empty() ? "bucket:" + source : source;
}

// A project's own admin may not write this. Their copies then cannot be refreshed in one step.
void RecordSource(kube::Client& client, const ObjectKey& copy, const std::string& source) {
  const auto patch_for = [&](const json::value& project) -> StatusOr<json::object> {
    StringMap sources = RecordedSources(project);
    if (ValueOf(sources, copy.name) == source) return json::object();
    sources[copy.name] = source;
    if (source.empty()) sources.erase(copy.name);
    return AsObject(
        kube::MetadataPatch({{names::kSecretSources, ToText(kube::ToJsonObject(sources))}}));
  };
  client.Amend(kube::ObjectPath({"Project", "", copy.ns}), patch_for).IgnoreError();
}

StatusOr<std::vector<json::value>> ListCopies(kube::Client& client, const std::string& project) {
  return ListAll(client, kube::CollectionPath("Secret", project) +
                             "?labelSelector=" + kube::Escape(names::kAssigned));
}

// Bucket names are DNS names, which also suits the name of their Secret.
Status CheckBucketName(const std::string& name) {
  if (name.empty()) return Invalid("the bucket needs a name");
  const auto is_outer = [](char it) {
    return (it >= 'a' && it <= 'z') || (it >= '0' && it <= '9');
  };
  const auto is_inner = [&](char it) { return is_outer(it) || it == '-' || it == '.'; };
  if (name.size() <= 63 && is_outer(name.front()) && is_outer(name.back()) &&
      std::ranges::all_of(name, is_inner) && !Mentions(name, ".."))
    return OkStatus();
  return Invalid(
      "{} is not a bucket's name. Give the name alone, without s3:// or a path: up to 63 "
      "lower-case letters, digits, and inner dashes and dots",
      Quote(name));
}

// `fields` are the Secret's data and type.
StatusOr<std::string> Store(kube::Client& client, const ObjectKey& key, const char* kind,
                            const std::string& source, json::object fields) {
  RETURN_IF_ERROR(GetProject(client, key.ns).status());
  json::object metadata = {{"name", key.name},
                           {"labels", json::object{{names::kAssigned, kind}}},
                           {"annotations", json::object{{names::kCopiedFrom, source}}}};
  const StatusOr<json::value> present = client.Get(kube::ObjectPath(key), kube::Soon());
  if (present.ok() && !IsAssigned(*present))
    return Invalid("namespace {} has a secret {} of its own; choose another name", key.ns,
                   Quote(key.name));
  if (present.ok() && KindOf(*present) != kind)
    return Invalid("secret {} of {} is an assigned {}; remove it first, or choose another name",
                   Quote(key.name), key.ns, KindOf(*present) == "bucket" ? "bucket" : "secret");
  if (const std::string earlier = present.ok() ? SourceOf(*present) : "";
      !earlier.empty() && earlier != source)
    return Invalid("secret {} of {} is a copy from {}; remove it first, or choose another name",
                   Quote(key.name), key.ns, earlier);
  if (present.ok()) metadata["resourceVersion"] = At(*present, {"metadata", "resourceVersion"});
  fields["metadata"] = std::move(metadata);
  RETURN_IF_ERROR(
      present.ok() ? client.Replace(kube::ObjectPath(key), fields, kube::Soon())
                   : client.Create(kube::CollectionPath(key.kind, key.ns), fields, kube::Soon()));
  RecordSource(client, key, RecordOf(kind, source));
  return fmt::format("secret/{} {} in {}", key.name, present.ok() ? "renewed" : "created", key.ns);
}

}  // namespace

StatusOr<json::array> ListSecrets(kube::Client& client, const std::string& project) {
  ASSIGN_OR_RETURN(const std::vector<json::value> secrets, ListCopies(client, project));
  json::array entries;
  for (const json::value& secret : secrets) {
    const json::value& kind = KindOf(secret);
    const auto setting = [&](const char* key) {
      std::string text;
      return kind == "bucket" && absl::Base64Unescape(AsString(At(secret, {"data", key})), &text)
                 ? text
                 : "";
    };
    json::array keys;
    for (const auto& [key, value] : AsObject(At(secret, {"data"}))) keys.emplace_back(key);
    entries.push_back(json::object{{"name", NameOf(secret)},
                                   {"kind", kind},
                                   {"source", SourceOf(secret)},
                                   {"state", StateOf(client, secret)},
                                   {"keys", std::move(keys)},
                                   {"bucket", setting("S3_BUCKET")},
                                   {"endpoint", setting("AWS_ENDPOINT_URL")},
                                   {"region", setting("AWS_REGION")}});
  }
  return entries;
}

StatusOr<std::string> AssignSecret(kube::Client& client, const std::string& project,
                                   const std::string& source, const std::string& name) {
  ASSIGN_OR_RETURN(const json::value secret, GetSource(client, source));
  return Store(client, {"Secret", project, name.empty() ? NameOf(secret) : name}, "secret", source,
               {{"type", At(secret, {"type"})}, {"data", At(secret, {"data"})}});
}

StatusOr<std::string> AssignBucket(kube::Client& client, const std::string& project,
                                   const Bucket& bucket) {
  RETURN_IF_ERROR(CheckBucketName(bucket.name));
  const bool is_url =
      bucket.endpoint.starts_with("https://") || bucket.endpoint.starts_with("http://");
  if (!bucket.endpoint.empty() && (!is_url || bucket.endpoint.find('@') != std::string::npos))
    return Invalid(
        "the endpoint must be a URL such as https://s3.example.com, with no password in it");
  json::object data;
  for (const auto& [key, text] : {std::pair("S3_BUCKET", bucket.name),
                                  {"AWS_ENDPOINT_URL", bucket.endpoint},
                                  {"AWS_REGION", bucket.region}}) {
    if (!text.empty()) data[key] = absl::Base64Escape(text);
  }
  if (!bucket.credentials.empty()) {
    ASSIGN_OR_RETURN(const json::value secret, GetSource(client, bucket.credentials));
    for (const char* key : kCredentials) {
      if (At(secret, {"data", key}).is_null())
        return Invalid("secret {} has no key {}", bucket.credentials, key);
      data[key] = At(secret, {"data", key});
    }
  }
  return Store(client, {"Secret", project, "s3-" + bucket.name}, "bucket", bucket.credentials,
               {{"data", std::move(data)}});
}

StatusOr<std::string> RefreshSecrets(kube::Client& client, const std::string& project,
                                     const std::string& name) {
  ASSIGN_OR_RETURN(const json::value object, GetProject(client, project));
  const StringMap recorded = RecordedSources(object);
  ASSIGN_OR_RETURN(std::vector<json::value> copies, ListCopies(client, project));
  std::erase_if(copies, [&](const json::value& it) { return !name.empty() && NameOf(it) != name; });
  if (!name.empty() && copies.empty())
    return Error(StatusCode::kNotFound, "{} has no assigned secret {}", project, Quote(name));

  // A member could change a copy's source or kind, for an administrator to fetch more with it.
  const auto renew = [&](json::value& copy) -> Status {
    if (ValueOf(recorded, NameOf(copy)) != RecordOf(KindOf(copy), SourceOf(copy)))
      return Invalid(
          "the project has no record that it is from {}. If that is right, assign it again",
          Quote(SourceOf(copy)));
    const StatusOr<json::value> source = GetSource(client, SourceOf(copy));
    if (absl::IsNotFound(source.status()))
      return Invalid("its source, {}, is gone", SourceOf(copy));
    RETURN_IF_ERROR(source.status());
    copy.as_object()["data"] = RenewedData(copy, *source);
    return client.Replace(kube::ObjectPath({"Secret", project, NameOf(copy)}), copy, kube::Soon());
  };
  std::vector<std::string> lines;
  bool has_failed = false;
  for (json::value& copy : copies) {
    if (StateOf(client, copy) == std::string_view("Current")) continue;
    const Status status = renew(copy);
    has_failed |= !status.ok();
    lines.push_back(
        status.ok() ? fmt::format("secret/{} renewed in {}", NameOf(copy), project)
                    : fmt::format("secret/{} is not renewed: {}", NameOf(copy), Plainly(status)));
  }
  if (has_failed) return Invalid("{}", Join(lines, "; "));
  return lines.empty() ? fmt::format("the secrets of {} are current", project) : Join(lines, "\n");
}

StatusOr<std::string> RemoveSecret(kube::Client& client, const std::string& project,
                                   const std::string& name) {
  const std::string path = kube::ObjectPath({"Secret", project, name});
  ASSIGN_OR_RETURN(const json::value secret, client.Get(path, kube::Soon()));
  if (!IsAssigned(secret))
    return Invalid("secret {} was not assigned by this tool; delete it with kubectl", Quote(name));
  RETURN_IF_ERROR(client.Delete(path, json::object(), kube::Soon()));
  RecordSource(client, {"Secret", project, name}, "");
  return fmt::format("secret/{} deleted from {}", name, project);
}

}  // namespace amvgpu::console
