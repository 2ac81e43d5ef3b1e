#include "coordinator/usage/usage_records.h"

#include "kube/paths.h"

namespace amvgpu {

StatusOr<UsageRows> StoreBatch(kube::Client& client, const UsageBatches::Batch& batch) {
  const std::string path = kube::ObjectPath({"UsageRecord", "", batch.day});
  const StatusOr<json::value> stored = client.Get(path, kube::Soon());
  if (stored.status().code() != StatusCode::kNotFound) RETURN_IF_ERROR(stored.status());
  const UsageRecord before = stored.ok() ? ReadUsageRecord(*stored) : UsageRecord();
  const std::optional<UsageRecord> after = WithBatch(before, batch);
  if (!after) return before.rows;

  json::object object = UsageRecordObject(batch.day, *after);
  if (stored.ok()) {
    // So the write fails if an earlier leader's last one has landed meanwhile.
    object.at("metadata").as_object()["resourceVersion"] =
        At(*stored, {"metadata", "resourceVersion"});
    RETURN_IF_ERROR(client.MergePatch(path, object, kube::Soon()).status());
  } else {
    RETURN_IF_ERROR(client.Create(kube::CollectionPath("UsageRecord"), object, kube::Soon()));
  }
  return after->rows;
}

Status SweepUsageRecords(kube::Client& client, Time now,
                         const std::function<void(const std::string& day, UsageRows)>& visit) {
  std::vector<std::string> expired;
  const auto read = [&](const json::value& object) {
    const std::string day = AsString(At(object, {"metadata", "name"}));
    const std::optional<Time> start = StartOfDay(day);
    if (start && *start < now - kDaysOfUsage * kDay) {
      expired.push_back(day);
    } else if (start) {
      visit(day, ReadUsageRecord(object).rows);
    }
  };
  // A record can have half a megabyte.
  for (kube::ListCursor cursor{.page_size = 10}; !cursor.complete;)
    RETURN_IF_ERROR(
        client.ListPage(kube::CollectionPath("UsageRecord"), cursor, read, kube::Soon()));
  for (const std::string& day : expired)
    RETURN_IF_ERROR(
        client.Delete(kube::ObjectPath({"UsageRecord", "", day}), json::object(), kube::Soon()));
  return OkStatus();
}

}  // namespace amvgpu
