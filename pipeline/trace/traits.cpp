#include "pipeline/trace/traits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

namespace dumpdiff {
namespace {

// The values that one property takes among the origins and among the passing outputs.
struct Property {
  std::set<int64_t> of_origins;
  std::set<int64_t> of_passing;
  bool known = true;

  bool Separates() const {
    return known && std::none_of(of_origins.begin(), of_origins.end(),
                                 [&](int64_t value) { return of_passing.contains(value); });
  }
  bool HasOneValue() const { return Separates() && of_origins.size() == 1; }
  bool ComesLast() const { return Separates() && *of_origins.begin() > *of_passing.rbegin(); }
  int64_t First() const { return *of_origins.begin(); }
};

class TraitSearch {
 public:
  TraitSearch(const Tiles& origins, const Tiles& passing) : origins_(origins), passing_(passing) {}

  std::vector<std::string> Find() {
    AddPlace();
    AddLoops();
    // With a core of its own for each of a few tasks, any one task would be "only on" its core.
    const Property core = Of([](const TileRecord& tile) { return tile.core; });
    if (core.HasOneValue() && origins_.size() > 1) traits_.push_back(fmt::format("only on core {}", core.First()));
    const Property time = Of([](const TileRecord& tile) { return static_cast<int64_t>(tile.time_stamp); });
    if (traits_.empty() && origins_.size() > 1 && time.ComesLast()) {
      traits_.push_back(fmt::format("every task after the first {} of the kernel", passing_.size()));
    }
    return std::move(traits_);
  }

 private:
  Property Of(const std::function<std::optional<int64_t>(const TileRecord&)>& value_of) const {
    Property property;
    for (const auto& [tiles, values] :
         {std::pair(&origins_, &property.of_origins), {&passing_, &property.of_passing}}) {
      for (const TileRecord* tile : *tiles) {
        const std::optional<int64_t> value = value_of(*tile);
        property.known &= value.has_value();
        values->insert(value.value_or(0));
      }
    }
    return property;
  }

  void AddPlace() {
    const Property overhangs = Of([](const TileRecord& tile) { return tile.output->overhangs ? 1 : 0; });
    if (overhangs.HasOneValue() && overhangs.First() == 1) {
      return traits_.push_back("only the edge tiles, which overhang their tensor");
    }
    const TileRecord& example = *origins_.front();
    for (size_t axis = 0; axis < example.box.offset.size(); ++axis) {
      const Property offset = Of([&](const TileRecord& tile) {
        return axis < tile.box.offset.size() ? std::optional(tile.box.offset[axis]) : std::nullopt;
      });
      if (!offset.HasOneValue()) continue;
      const bool at_edge = offset.First() + example.box.extent[axis] == example.layout->shape[axis];
      traits_.push_back(
          fmt::format("only the {}tiles at offset {} of axis {}", at_edge ? "edge " : "", offset.First(), axis));
    }
  }

  void AddLoops() {
    constexpr size_t kMostValuesListed = 4;
    for (const LoopValue& loop : origins_.front()->output->loops) {
      const Property value = Of([&](const TileRecord& tile) { return LoopValueOf(tile.output->loops, loop.name); });
      if (value.ComesLast() && value.of_origins.size() > 1) {
        traits_.push_back(fmt::format("everything after iteration {}: from {}={} on", *value.of_passing.rbegin(),
                                      loop.name, value.First()));
      } else if (value.Separates() && value.of_origins.size() <= kMostValuesListed) {
        traits_.push_back(fmt::format("only where {}={}", loop.name, fmt::join(value.of_origins, ", ")));
      }
    }
  }

  const Tiles& origins_;
  const Tiles& passing_;
  std::vector<std::string> traits_;
};

}  // namespace

std::vector<std::string> SharedTraits(const Tiles& origins, const Tiles& passing) {
  if (origins.empty()) return {};
  if (passing.empty()) return {"no task of this kernel is right"};
  return TraitSearch(origins, passing).Find();
}

}  // namespace dumpdiff
