#include "pipeline/trace/causes.h"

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
  bool ComesLast() const { return known && *of_origins.begin() > *of_passing.rbegin(); }
};

Property PropertyOf(const Outputs& origins, const Outputs& passing,
                    const std::function<std::optional<int64_t>(const Value&)>& value_of) {
  Property property;
  for (const auto& [outputs, values] : {std::pair(&origins, &property.of_origins), {&passing, &property.of_passing}}) {
    for (const Value* output : *outputs) {
      const std::optional<int64_t> value = value_of(*output);
      property.known &= value.has_value();
      values->insert(value.value_or(0));
    }
  }
  return property;
}

std::optional<int64_t> ValueOfTrait(const Value& output, const Trait& like) {
  for (const Trait& trait : output.traits) {
    if (trait.kind == like.kind && trait.axis == like.axis && trait.loop == like.loop) return trait.value;
  }
  return std::nullopt;
}

// Words for a trait that separates the origins from the passing outputs; empty if the trait says too little.
std::string PhraseFor(const Trait& trait, const Property& property, size_t origins) {
  constexpr size_t kMostValuesListed = 4;
  const std::set<int64_t>& values = property.of_origins;
  if (trait.kind == Trait::kLoop) {
    if (property.ComesLast() && values.size() > 1) {
      return fmt::format("everything after iteration {}: from {}={} on", *property.of_passing.rbegin(), trait.loop,
                         *values.begin());
    }
    return values.size() > kMostValuesListed ? ""
                                             : fmt::format("only where {}={}", trait.loop, fmt::join(values, ", "));
  }
  if (values.size() > 1) return "";
  if (trait.kind == Trait::kOverhang) return trait.value == 1 ? "only the edge tiles, which overhang their tensor" : "";
  if (trait.kind == Trait::kOffset) {
    return fmt::format("only the {}tiles at offset {} of axis {}", trait.at_edge ? "edge " : "", trait.value,
                       trait.axis);
  }
  // Blame a core only for two or more origins: one origin is always on one core.
  return origins > 1 ? fmt::format("only on core {}", trait.value) : "";
}

}  // namespace

std::vector<std::string> SharedTraits(const Outputs& origins, const Outputs& passing) {
  if (origins.empty()) return {};
  if (passing.empty()) return {"no task of this kernel is right"};
  std::vector<std::string> phrases;
  bool explained_by_overhang = false;
  for (const Trait& trait : origins.front()->traits) {
    if (trait.kind == Trait::kOffset && explained_by_overhang) continue;
    const Property property =
        PropertyOf(origins, passing, [&](const Value& output) { return ValueOfTrait(output, trait); });
    std::string phrase = property.Separates() ? PhraseFor(trait, property, origins.size()) : "";
    if (phrase.empty()) continue;
    explained_by_overhang |= trait.kind == Trait::kOverhang;
    phrases.push_back(std::move(phrase));
  }
  const auto time_of = [](const Value& output) { return static_cast<int64_t>(output.time); };
  if (phrases.empty() && origins.size() > 1 && PropertyOf(origins, passing, time_of).ComesLast()) {
    phrases.push_back(fmt::format("every task after the first {} of the kernel", passing.size()));
  }
  return phrases;
}

}  // namespace dumpdiff
