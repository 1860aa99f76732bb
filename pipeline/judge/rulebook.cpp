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

SelectorIndex::Globs GlobsOf(const Selector& selector, const std::vector<std::string>& runs = {}) {
  SelectorIndex::Globs globs = {selector.names, selector.symbols, selector.opcodes, {}, runs};
  for (const uint64_t kernel : selector.kernels)
    globs[static_cast<size_t>(Aspect::kKernel)].push_back(std::to_string(kernel));
  return globs;
}

// A row need not carry such a waiver until it has its cause.
bool NamesOnlyCauses(const Waiver& waiver) {
  return !waiver.causes.empty() && waiver.selector.types.empty() &&
         std::ranges::all_of(GlobsOf(waiver.selector, waiver.runs), [](const auto& globs) { return globs.empty(); });
}

SelectorIndex IndexOf(const std::vector<RuleEntry>& entries) {
  std::vector<SelectorIndex::Globs> globs(entries.size());
  std::ranges::transform(entries, globs.begin(), [](const RuleEntry& entry) { return GlobsOf(entry.selector); });
  return SelectorIndex(globs);
}

SelectorIndex IndexOf(const std::vector<Waiver>& waivers) {
  std::vector<SelectorIndex::Globs> globs;
  for (const Waiver& waiver : waivers) {
    globs.push_back(GlobsOf(waiver.selector, waiver.runs));
    if (NamesOnlyCauses(waiver)) globs.back()[static_cast<size_t>(Aspect::kCause)] = waiver.causes;
  }
  return SelectorIndex(globs);
}

std::vector<uint32_t> CandidatesFor(const SelectorIndex& index, std::string_view name, const Subject& subject) {
  const std::string kernel = subject.kernel ? std::to_string(*subject.kernel) : "";
  std::vector<std::string> printable_runs(subject.run.size());
  std::ranges::transform(subject.run, printable_runs.begin(), Printable);
  using enum Aspect;
  std::vector<SelectorIndex::Fact> facts = {{kName, name},
                                            {kSymbol, subject.symbol},
                                            {kOpcode, subject.opcodes[0]},
                                            {kOpcode, subject.opcodes[1]},
                                            {kKernel, kernel}};
  for (size_t i = 0; i < subject.run.size(); ++i)
    facts.insert(facts.end(), {{kRun, subject.run[i]}, {kRun, printable_runs[i]}});
  return index.CandidatesFor(facts);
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
      entry_index_(IndexOf(entries_)),
      waiver_index_(IndexOf(waivers_)),
      entry_used_(entries_.size()),
      waiver_used_(waivers_.size()),
      fingerprint_(StableHash(text)) {
  for (const Waiver& waiver : waivers_) fingerprint_ += waiver.expired ? 1 : 0;
}

Ruling Rulebook::RulingFor(std::string_view name, const Subject& subject, ElementType golden, ElementType tested,
                           const RuleChoice& otherwise) const {
  const RuleEntry* entry = nullptr;
  for (const uint32_t i : CandidatesFor(entry_index_, name, subject)) {
    if (!entries_[i].selector.Matches(name, subject, tested)) continue;
    entry = &entries_[i];
    MarkUsed(entry_used_[i]);
    break;
  }
  Ruling ruling{ResolveRule(entry == nullptr ? otherwise : Overlay(entry->choice, otherwise), golden, tested),
                entry == nullptr ? "" : entry->id};
  ruling.entry_sets_limits = entry != nullptr && (!entry->choice.name.empty() || entry->choice.rtol ||
                                                  entry->choice.atol || entry->choice.ulp);
  for (const uint32_t i : CandidatesFor(waiver_index_, name, subject)) {
    const Waiver& waiver = waivers_[i];
    if (!waiver.selector.Matches(name, subject, tested) || !NamesRun(waiver, subject.run)) continue;
    if (waiver.causes.empty()) MarkUsed(waiver_used_[i]);
    ruling.waivers.push_back(&waiver);
  }
  return ruling;
}

const Waiver* Rulebook::ChooseWaiver(std::span<const Waiver* const> waivers, const std::string& cause) const {
  std::vector<const Waiver*> all(waivers.begin(), waivers.end());
  const SelectorIndex::Fact fact(Aspect::kCause, cause);
  for (const uint32_t i : waiver_index_.CandidatesFor({&fact, 1})) {
    if (NamesOnlyCauses(waivers_[i])) all.push_back(&waivers_[i]);
  }
  std::ranges::sort(all);
  const Waiver* chosen = nullptr;
  for (const Waiver* waiver : all) {
    if (!waiver->causes.empty() && !AnyGlobMatches(waiver->causes, cause)) continue;
    MarkUsed(waiver_used_[waiver - waivers_.data()]);
    if (chosen == nullptr || chosen->expired) chosen = waiver;
  }
  return chosen;
}

const Waiver* Rulebook::WaiverOfRun(std::span<const std::string> names) const {
  for (const uint32_t i : CandidatesFor(waiver_index_, "", {.run = names})) {
    const Waiver& waiver = waivers_[i];
    if (!waiver.names_only_runs || !NamesRun(waiver, names)) continue;
    MarkUsed(waiver_used_[i]);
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
