#include "pipeline/sources/files/name_map.h"

#include "formats/tensor_files/format_table.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

std::vector<std::string> SplitAtStars(std::string_view pattern) {
  std::vector<std::string> parts(1);
  for (const char c : pattern) c == '*' ? void(parts.emplace_back()) : parts.back().push_back(c);
  return parts;
}

// Renames the tensors, and returns the maps that matched none.
std::vector<NameMap> RenameIn(std::span<const NameMap> maps, std::span<Survey> surveys) {
  std::vector<bool> used(maps.size());
  for (Survey& survey : surveys) {
    for (SurveyedTensor& tensor : survey.tensors) {
      for (size_t i = 0; i < maps.size(); ++i) {
        std::optional<std::string> renamed = maps[i].Renamed(tensor.name);
        if (!renamed) continue;
        tensor.name = std::move(*renamed);
        used[i] = true;
        break;
      }
    }
  }
  std::vector<NameMap> unused;
  for (size_t i = 0; i < maps.size(); ++i) {
    if (!used[i]) unused.push_back(maps[i]);
  }
  return unused;
}

}  // namespace

Result<NameMap> NameMap::Parse(const std::string& text) {
  std::string_view to = text;
  std::string_view from = TakeUntil('=', to);
  if (from.empty() || to.empty()) return Fail("--map takes FROM=TO, such as 'model.*=*', not '{}'", text);
  // Names have no extensions, but it is natural to write two file names.
  if (WithoutTensorExtension(from) != from && WithoutTensorExtension(to) != to && !from.ends_with(".data")) {
    from = WithoutTensorExtension(from);
    to = WithoutTensorExtension(to);
  }
  NameMap map;
  map.text_ = text;
  map.from_ = SplitAtStars(from);
  map.to_ = SplitAtStars(to);
  if (map.to_.size() > map.from_.size()) return Fail("--map '{}' has more * after the = than before it", text);
  return map;
}

std::optional<std::string> NameMap::Renamed(std::string_view name) const {
  if (!name.starts_with(from_.front())) return std::nullopt;
  name.remove_prefix(from_.front().size());
  std::string renamed = to_.front();
  for (size_t i = 1; i < from_.size(); ++i) {
    const size_t found = i + 1 == from_.size() ? name.rfind(from_[i]) : name.find(from_[i]);
    if (found == std::string_view::npos) return std::nullopt;
    if (i < to_.size()) renamed.append(name.substr(0, found)).append(to_[i]);
    name.remove_prefix(found + from_[i].size());
  }
  return name.empty() ? std::optional(renamed) : std::nullopt;
}

std::vector<std::string> ApplyNameMaps(std::span<const NameMap> maps, std::span<Survey> surveys) {
  std::vector<std::string> warnings;
  const std::string example = surveys[1].tensors.empty() ? "" : surveys[1].tensors.front().name;
  for (const NameMap& map : RenameIn(RenameIn(maps, surveys.subspan(1)), surveys.first(1))) {
    warnings.push_back(
        fmt::format("--map '{}' matched nothing; it must match a whole name, such as '{}'", map.Text(), example));
  }
  return warnings;
}

}  // namespace dumpdiff
