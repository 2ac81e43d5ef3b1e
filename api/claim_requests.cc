#include "api/claim_requests.h"

#include "base/json.h"

namespace amvgpu {
namespace {

constexpr int kClaimRequestsVersion = 1;

template <typename Amount>
std::optional<Amount> OptionalAmount(const json::value& value) {
  const std::optional<std::int64_t> count = AsInteger(value);
  return count ? std::optional(Amount{*count}) : std::nullopt;
}

}  // namespace

std::string EncodeClaimRequests(const ClaimRequests& claims) {
  json::array requests;
  for (const ClaimRequest& request : claims.requests) {
    json::object entry = {{"claim", request.claim},
                          {"request", request.name},
                          {"container", request.container},
                          {"count", request.count}};
    if (request.memory) entry["memoryMiB"] = request.memory->count;
    if (request.cus) entry["computeUnits"] = request.cus->count;
    if (request.cores) entry["gpucores"] = request.cores->count;
    if (!request.selectors.empty()) entry["selectors"] = ToJsonArray(request.selectors);
    requests.push_back(std::move(entry));
  }
  json::array constraints;
  for (const ClaimConstraint& constraint : claims.constraints)
    constraints.push_back({{"claim", constraint.claim},
                           {"requests", ToJsonArray(constraint.requests)},
                           {"attribute", constraint.attribute},
                           {"distinct", constraint.distinct}});
  json::object object = {{"version", kClaimRequestsVersion}, {"requests", std::move(requests)}};
  if (!constraints.empty()) object["constraints"] = std::move(constraints);
  return ToText(object);
}

StatusOr<ClaimRequests> DecodeClaimRequests(std::string_view text) {
  ASSIGN_OR_RETURN(const json::value object, ParseJson(text));
  if (At(object, {"version"}) != kClaimRequestsVersion)
    return Invalid("its format version is not {}", kClaimRequestsVersion);
  ClaimRequests claims;
  for (const json::value& it : AsArray(At(object, {"requests"})))
    claims.requests.push_back(
        {AsString(At(it, {"claim"})), AsString(At(it, {"request"})),
         AsString(At(it, {"container"})),
         static_cast<int>(AsInteger(At(it, {"count"})).value_or(1)),
         OptionalAmount<MiB>(At(it, {"memoryMiB"})), OptionalAmount<Cus>(At(it, {"computeUnits"})),
         OptionalAmount<Percent>(At(it, {"gpucores"})), AsStrings(At(it, {"selectors"}))});
  for (const json::value& it : AsArray(At(object, {"constraints"})))
    claims.constraints.push_back({AsString(At(it, {"claim"})), AsStrings(At(it, {"requests"})),
                                  AsString(At(it, {"attribute"})), IsTrue(At(it, {"distinct"}))});
  return claims;
}

}  // namespace amvgpu
