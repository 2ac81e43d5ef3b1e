#include "console/manifests/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <sstream>

namespace amvgpu::console {
namespace {

// What anchors and aliases may copy in one file, counting a value as 32 bytes beside its text.
constexpr size_t kMaxCopiedBytes = 64 << 20;
constexpr size_t kBytesPerValue = 32;

class Builder final : public YAML::EventHandler {
 public:
  std::vector<Document> TakeDocuments() { return std::move(documents_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp would find empty documents there for ever.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      throw YAML::Exception(mark, "a stray character, such as a comma, stands outside any object");
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Finish({nullptr, mark, anchor});
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    Finish({json::string(text), mark, anchor, kBytesPerValue + text.size()});
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw YAML::Exception(mark, "an alias stands inside its own anchor");
    Charge(found->second);
    CheckDepth(mark, found->second.depth);
    Finish({found->second.value, mark, YAML::NullAnchor, found->second.size, found->second.depth});
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    CheckDepth(mark, 1);
    open_.push_back({json::array(), mark, anchor});
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    CheckDepth(mark, 1);
    open_.push_back({json::object(), mark, anchor});
  }

  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Item {
    json::value value;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    size_t size = kBytesPerValue;
    size_t depth = 1;
    std::optional<std::string> key;  // of a map: awaits its value
  };

  void CheckDepth(const YAML::Mark& mark, size_t more) const {
    if (open_.size() + more > kDeepestJson)
      throw YAML::Exception(mark, fmt::format("it nests more than {} levels deep", kDeepestJson));
  }

  void Charge(const Item& copied) {
    copied_ += copied.size;
    if (copied_ > kMaxCopiedBytes)
      throw YAML::Exception(copied.mark, fmt::format("its aliases expand to more than {} MiB",
                                                     kMaxCopiedBytes >> 20));
  }

  void Close() {
    Item item = std::move(open_.back());
    open_.pop_back();
    Finish(std::move(item));
  }

  // A map's own keys win, and then the earlier of several merged maps.
  static void Merge(json::object& map, const json::value& source, const YAML::Mark& mark) {
    if (!source.is_object() && !source.is_array())
      throw YAML::Exception(mark, "<< takes a map or a list of maps");
    for (const json::value& part : AsArray(source)) Merge(map, part, mark);
    for (const auto& [key, value] : AsObject(source)) map.emplace(key, value);
  }

  void Finish(Item item) {
    if (item.anchor != YAML::NullAnchor) {
      Charge(item);
      anchors_[item.anchor] = item;
    }
    if (open_.empty()) {
      if (!item.value.is_null()) documents_.push_back({std::move(item.value), item.mark.line + 1});
      return;
    }
    Item& parent = open_.back();
    parent.size += item.size;
    parent.depth = std::max(parent.depth, item.depth + 1);
    if (json::array* const list = parent.value.if_array())
      return list->push_back(std::move(item.value));
    if (!parent.key) {
      if (item.value.is_structured())
        throw YAML::Exception(
            item.mark, "a key is a map or a list; if this is a Helm template, render it first");
      parent.key = AsString(item.value);
    } else if (const std::string key = *std::exchange(parent.key, std::nullopt); key == "<<") {
      Merge(parent.value.get_object(), item.value, item.mark);
    } else {
      parent.value.get_object()[key] = std::move(item.value);
    }
  }

  std::vector<Document> documents_;
  std::vector<Item> open_;
  std::map<YAML::anchor_t, Item> anchors_;
  size_t copied_ = 0;
  int document_start_ = -1;
};

const char* HintFor(const std::string& text) {
  if (text.find("\xc2\xa0") != std::string::npos)
    return "; the file has no-break spaces, which YAML does not take for spaces";
  return text.find("\n\t") != std::string::npos ? "; indent with spaces, not tabs" : "";
}

}  // namespace

StatusOr<std::vector<Document>> ParseDocuments(const std::string& text) try {
  if (StatusOr<json::value> value = ParseJson(text); value.ok()) {  // many times faster
    std::vector<Document> documents;
    documents.push_back({*std::move(value), 1});
    return documents;
  }
  std::string lines = text;
  if (text.find('\n') == std::string::npos)
    std::replace(lines.begin(), lines.end(), '\r', '\n');  // yaml-cpp knows no bare CR
  std::istringstream stream(std::move(lines));
  YAML::Parser parser(stream);
  Builder builder;
  while (parser.HandleNextDocument(builder)) {
  }
  return builder.TakeDocuments();
} catch (const YAML::Exception& error) {
  return Invalid("line {}, column {}: not valid YAML: {}{}", error.mark.line + 1,
                 error.mark.column + 1, error.msg, HintFor(text));
}

}  // namespace amvgpu::console
