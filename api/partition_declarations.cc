#include "api/partition_declarations.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/card_name.h"
#include "model/pci_address.h"

namespace amvgpu {

std::string Declaration::Text() const {
  std::vector<std::string> entries;
  if (!for_all.empty()) entries.push_back(for_all.Text());
  for (const auto& [address, profile] : by_address)
    entries.push_back(address + "=" + profile.Text());
  for (const auto& [id, profile] : by_id) entries.push_back(id + "=" + profile.Text());
  return Join(entries, ",");
}

StatusOr<Declaration> ParseDeclaration(std::string_view text) {
  constexpr size_t kLongest = 4096;
  if (text.size() > kLongest) return Invalid("it is longer than {} bytes", kLongest);
  Declaration declaration;
  for (const std::string& entry : SplitList(text)) {
    const size_t equals = entry.find('=');
    const bool names_card = equals != std::string::npos;
    const std::string name = ToLower(Trim(std::string_view(entry).substr(0, equals)));
    const std::optional<std::string> address = ParsePciAddress(name);
    const bool is_card = address || IsSmiId(name);
    const std::string card = address.value_or(name);
    if (names_card && !is_card)
      return Invalid("{} is not a PCI address such as 0000:83:00.0, or a UUID from amd-smi",
                     Quote(entry.substr(0, equals)));
    if (!names_card && is_card) return Invalid("{0} has no mode; write such as {0}=cpx", card);
    Profile& profile = !is_card  ? declaration.for_all
                       : address ? declaration.by_address[card]
                                 : declaration.by_id[card];
    if (!profile.empty())
      return Invalid("it gives two modes for {}; join compute and memory as in cpx_nps4",
                     is_card ? card : "all cards");
    ASSIGN_OR_RETURN(profile, ParseProfile(entry.substr(names_card ? equals + 1 : 0)));
  }
  return declaration;
}

StatusOr<Declaration> ResolveIds(Declaration declaration, const std::vector<Device>& devices,
                                 UnknownIds unknown) {
  for (const auto& [id, profile] : std::exchange(declaration.by_id, {})) {
    const StatusOr<std::vector<Device>> found = FindNamedDevices(devices, id);
    if (found.status().code() == StatusCode::kNotFound && unknown == UnknownIds::kSkip) continue;
    if (!found.ok()) return Invalid("the node {}", Message(found.status()));
    const std::string& address = found->front().address;
    if (FindBy(devices, &Device::address, address)->id != found->front().id &&
        !found->front().mode.empty())
      return Invalid("{} is one partition of a card; give the card's address, {}", id, address);
    if (!declaration.by_address.emplace(address, profile).second)
      return Invalid("the card at {} is named twice, once as {}", address, id);
  }
  return declaration;
}

StatusOr<std::map<std::string, Declaration>> ParseNodeDeclarations(std::string_view text) {
  std::map<std::string, Declaration> by_node;
  for (const std::string& entry : SplitList(text, ';')) {
    const size_t colon = entry.find(':');
    if (colon == std::string::npos) return Invalid("{} does not look like NODE:MODE", Quote(entry));
    const std::string node(Trim(std::string_view(entry).substr(0, colon)));
    const StatusOr<Declaration> declaration = ParseDeclaration(entry.substr(colon + 1));
    RETURN_IF_ERROR(WithContext(declaration.status(), "node " + Quote(node)));
    if (!by_node.emplace(node, *declaration).second)
      return Invalid("node {} is given twice", Quote(node));
  }
  return by_node;
}

StatusOr<Declarations> ReadDeclarations(const StringMap& node_annotations) {
  Declarations declarations;
  for (const char* key : {names::kPartition, names::kComputePartition}) {
    const StatusOr<Declaration> declaration = ParseDeclaration(ValueOf(node_annotations, key));
    RETURN_IF_ERROR(WithContext(declaration.status(), key));
    declarations.push_back(*declaration);
  }
  return declarations;
}

DeclaredProfile ProfileDeclaredFor(const std::string& address, const Declarations& declarations) {
  for (const Declaration& declaration : declarations) {
    if (const Profile* const own = Find(declaration.by_address, address))
      return {*own, /*names_card=*/true};
    if (!declaration.for_all.empty()) return {declaration.for_all};
  }
  return {};
}

}  // namespace amvgpu
