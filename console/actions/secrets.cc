#include "console/actions/secrets.h"

#include <absl/strings/escaping.h>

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
  if (const std::string earlier =
          present.ok() ? AsString(At(*present, {"metadata", "annotations", names::kCopiedFrom}))
                       : "";
      !earlier.empty() && earlier != source)
    return Invalid("secret {} of {} is a copy from {}; remove it first, or choose another name",
                   Quote(key.name), key.ns, earlier);
  if (present.ok()) metadata["resourceVersion"] = At(*present, {"metadata", "resourceVersion"});
  fields["metadata"] = std::move(metadata);
  RETURN_IF_ERROR(
      present.ok() ? client.Replace(kube::ObjectPath(key), fields, kube::Soon())
                   : client.Create(kube::CollectionPath(key.kind, key.ns), fields, kube::Soon()));
  return fmt::format("secret/{} {} in {}", key.name, present.ok() ? "renewed" : "created", key.ns);
}

}  // namespace

StatusOr<json::array> ListSecrets(kube::Client& client, const std::string& project) {
  ASSIGN_OR_RETURN(const std::vector<json::value> secrets,
                   ListAll(client, kube::CollectionPath("Secret", project) +
                                       "?labelSelector=" + kube::Escape(names::kAssigned)));
  json::array entries;
  for (const json::value& secret : secrets) {
    const json::value& kind = At(secret, {"metadata", "labels", names::kAssigned});
    const auto setting = [&](const char* key) {
      std::string text;
      return kind == "bucket" && absl::Base64Unescape(AsString(At(secret, {"data", key})), &text)
                 ? text
                 : "";
    };
    json::array keys;
    for (const auto& [key, value] : AsObject(At(secret, {"data"}))) keys.emplace_back(key);
    entries.push_back(json::object{
        {"name", NameOf(secret)},
        {"kind", kind},
        {"source", AsString(At(secret, {"metadata", "annotations", names::kCopiedFrom}))},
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
  if (bucket.name.empty()) return Invalid("the bucket needs a name");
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
    for (const char* key : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}) {
      if (At(secret, {"data", key}).is_null())
        return Invalid("secret {} has no key {}", bucket.credentials, key);
      data[key] = At(secret, {"data", key});
    }
  }
  return Store(client, {"Secret", project, "s3-" + bucket.name}, "bucket", bucket.credentials,
               {{"data", std::move(data)}});
}

StatusOr<std::string> RemoveSecret(kube::Client& client, const std::string& project,
                                   const std::string& name) {
  const std::string path = kube::ObjectPath({"Secret", project, name});
  ASSIGN_OR_RETURN(const json::value secret, client.Get(path, kube::Soon()));
  if (!IsAssigned(secret))
    return Invalid("secret {} was not assigned by this tool; delete it with kubectl", Quote(name));
  RETURN_IF_ERROR(client.Delete(path, json::object(), kube::Soon()));
  return fmt::format("secret/{} deleted from {}", name, project);
}

}  // namespace amvgpu::console
