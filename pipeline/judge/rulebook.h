// The entries of a rules file, which choose a tensor's rule and waive its failure. docs/rules.md describes the file.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/judge/selector_index.h"
#include "pipeline/model/pair.h"

namespace dumpdiff {

// A tensor must match every list that is not empty, and any one item of it.
struct Selector {
  std::vector<std::string> names;  // globs, like the next two
  std::vector<std::string> symbols;
  std::vector<std::string> opcodes;
  std::vector<ElementType> types;  // of the tested tensor
  std::vector<uint64_t> kernels;

  bool Matches(std::string_view name, const Subject& subject, ElementType type) const;
};

struct RuleEntry {
  std::string place;  // "rules.toml:12"
  std::string id;     // as rows name it
  Selector selector;
  RuleChoice choice;  // only what the entry sets; the name may be empty
};

// What an entry's choice comes to where `base` would apply without it.
RuleChoice Overlay(const RuleChoice& entry, const RuleChoice& base);

struct Waiver {
  std::string place;
  Selector selector;
  std::vector<std::string> runs;  // globs, like the next
  std::vector<std::string> causes;
  std::string reason;
  std::string owner;
  std::string last_day;  // "2027-01-31"
  bool expired = false;
  bool names_only_runs = false;
};

class Rulebook {
 public:
  Rulebook(std::string_view text, std::vector<RuleEntry> entries, std::vector<Waiver> waivers);

  // From any thread. The first entry that matches decides; without one, `otherwise` does.
  Ruling RulingFor(std::string_view name, const Subject& subject, ElementType golden, ElementType tested,
                   const RuleChoice& otherwise) const;

  // Of a ruling's `waivers` and those that name nothing but causes, the first that holds for a row of this cause; else
  // the last such that has expired; else null.
  const Waiver* ChooseWaiver(std::span<const Waiver* const> waivers, const std::string& cause) const;
  // The first waiver in force that names a run and nothing narrower, or null.
  const Waiver* WaiverOfRun(std::span<const std::string> names) const;

  // Warnings. The first is for when all is compared: it has the entries and waivers that applied to nothing.
  std::vector<std::string> Unused() const;
  std::vector<std::string> Expired() const;

  // Changes when the file does and when a waiver expires.
  uint64_t Fingerprint() const { return fingerprint_; }

 private:
  std::vector<RuleEntry> entries_;
  std::vector<Waiver> waivers_;
  SelectorIndex entry_index_;
  SelectorIndex waiver_index_;
  mutable std::vector<std::atomic<bool>> entry_used_;
  mutable std::vector<std::atomic<bool>> waiver_used_;
  uint64_t fingerprint_;
};

inline constexpr size_t kMaxRulesFileBytes = size_t{4} << 20;
inline constexpr size_t kMaxRulesLineBytes = 8192;

// `base` is what the command line chose, which the entries must not contradict. An error begins with "<path>: line
// <number>".
Result<std::shared_ptr<const Rulebook>> ParseRules(std::string_view saved, const std::string& path,
                                                   const RuleChoice& base, std::chrono::sys_days today);

// Today is the date in UTC.
Result<std::shared_ptr<const Rulebook>> ReadRulesFile(const std::string& path, const RuleChoice& base);

}  // namespace dumpdiff
