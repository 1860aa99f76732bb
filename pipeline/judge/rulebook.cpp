#include "pipeline/judge/rulebook.h"

#include <algorithm>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

bool AnyGlobMatches(const std::vector<std::string>& globs, std::string_view text) {
  return !text.empty() && std::any_of(globs.begin(), globs.end(),
                                      [&](const std::string& glob) { return MatchesGlob(glob, std::string(text)); });
}

// The flag is read before it is set, so that the cores do not fight over its cache line.
void MarkUsed(std::atomic<bool>& used) {
  if (!used.load(std::memory_order_relaxed)) used = true;
}

bool NamesRun(const Waiver& waiver, std::span<const std::string> names) {
  return waiver.runs.empty() || std::ranges::any_of(names, [&](const std::string& name) {
           return AnyGlobMatches(waiver.runs, name) || AnyGlobMatches(waiver.runs, Printable(name));
         });
}

}  // namespace

RuleChoice Overlay(const RuleChoice& entry, const RuleChoice& base) {
  // The command line's tolerances were meant for its own rule.
  const bool same_rule = entry.name.empty() || entry.name == base.name;
  RuleChoice choice = same_rule ? base : RuleChoice{.name = entry.name, .equal_nan = base.equal_nan};
  for (const auto figure : {&RuleChoice::rtol, &RuleChoice::atol, &RuleChoice::ulp}) {
    if (entry.*figure) choice.*figure = entry.*figure;
  }
  for (const auto match : {&RuleChoice::equal_inf, &RuleChoice::equal_nan}) {
    if (entry.*match) choice.*match = entry.*match;
  }
  return choice;
}

bool Selector::Matches(std::string_view name, const Subject& subject, ElementType type) const {
  return (types.empty() || std::find(types.begin(), types.end(), type) != types.end()) &&
         (kernels.empty() || std::find(kernels.begin(), kernels.end(), subject.kernel) != kernels.end()) &&
         (names.empty() || AnyGlobMatches(names, name)) &&
         (symbols.empty() || AnyGlobMatches(symbols, subject.symbol)) &&
         (opcodes.empty() || AnyGlobMatches(opcodes, subject.opcodes[0]) ||
          AnyGlobMatches(opcodes, subject.opcodes[1]));
}

Rulebook::Rulebook(std::string_view text, std::vector<RuleEntry> entries, std::vector<Waiver> waivers)
    : entries_(std::move(entries)),
      waivers_(std::move(waivers)),
      entry_used_(entries_.size()),
      waiver_used_(waivers_.size()),
      fingerprint_(StableHash(text)) {
  for (const Waiver& waiver : waivers_) fingerprint_ += waiver.expired ? 1 : 0;
}

Ruling Rulebook::RulingFor(std::string_view name, const Subject& subject, ElementType golden, ElementType tested,
                           const RuleChoice& otherwise) const {
  const auto entry = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const RuleEntry& each) { return each.selector.Matches(name, subject, tested); });
  Ruling ruling{ResolveRule(entry == entries_.end() ? otherwise : Overlay(entry->choice, otherwise), golden, tested)};
  if (entry != entries_.end()) {
    ruling.entry = entry->id;
    MarkUsed(entry_used_[entry - entries_.begin()]);
  }
  for (size_t i = 0; i < waivers_.size(); ++i) {
    const Waiver& waiver = waivers_[i];
    if (!waiver.selector.Matches(name, subject, tested) || !NamesRun(waiver, subject.run)) continue;
    if (waiver.causes.empty()) MarkUsed(waiver_used_[i]);
    ruling.waivers.push_back(&waiver);
  }
  return ruling;
}

const Waiver* Rulebook::ChooseWaiver(std::span<const Waiver* const> waivers, const std::string& cause) const {
  const Waiver* chosen = nullptr;
  for (const Waiver* waiver : waivers) {
    if (!waiver->causes.empty() && !AnyGlobMatches(waiver->causes, cause)) continue;
    MarkUsed(waiver_used_[waiver - waivers_.data()]);
    if (chosen == nullptr || chosen->expired) chosen = waiver;
  }
  return chosen;
}

const Waiver* Rulebook::WaiverOfRun(std::span<const std::string> names) const {
  for (const Waiver& waiver : waivers_) {
    if (!waiver.names_only_runs || !NamesRun(waiver, names)) continue;
    MarkUsed(waiver_used_[&waiver - waivers_.data()]);
    if (!waiver.expired) return &waiver;
  }
  return nullptr;
}

std::vector<std::string> Rulebook::Unused() const {
  std::vector<std::string> warnings;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const RuleEntry& entry = entries_[i];
    if (entry_used_[i]) continue;
    warnings.push_back(fmt::format("{}: the rule entry {}matched nothing{}", entry.place,
                                   entry.id == entry.place ? "" : fmt::format("'{}' ", entry.id),
                                   i == 0 ? "" : " that an earlier entry did not"));
  }
  for (size_t i = 0; i < waivers_.size(); ++i) {
    if (waiver_used_[i]) continue;
    warnings.push_back(fmt::format("{}: the waiver '{}' matched nothing", waivers_[i].place, waivers_[i].reason));
  }
  return warnings;
}

std::vector<std::string> Rulebook::Expired() const {
  std::vector<std::string> warnings;
  for (const Waiver& waiver : waivers_) {
    if (!waiver.expired) continue;
    warnings.push_back(fmt::format("{}: the waiver '{}' expired on {}", waiver.place, waiver.reason, waiver.last_day));
  }
  return warnings;
}

}  // namespace dumpdiff
