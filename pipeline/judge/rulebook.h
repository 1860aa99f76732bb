// The entries of a rules file, which choose a tensor's rule and waive its failure. docs/rules.md describes the file.
#pragma once

#include <atomic>
#include <string>
#include <vector>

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
  std::string reason;
  std::string last_day;  // "2027-01-31"
  bool expired = false;
};

class Rulebook {
 public:
  Rulebook(std::string_view text, std::vector<RuleEntry> entries, std::vector<Waiver> waivers);

  // From any thread. The first entry that matches decides; without one, `otherwise` does.
  Ruling RulingFor(std::string_view name, const Subject& subject, ElementType golden, ElementType tested,
                   const RuleChoice& otherwise) const;

  // Warnings. The first is for when all is compared: it has the entries and waivers that applied to nothing.
  std::vector<std::string> Unused() const;
  std::vector<std::string> Expired() const;

  // Changes when the file does and when a waiver expires.
  uint64_t Fingerprint() const { return fingerprint_; }

 private:
  std::vector<RuleEntry> entries_;
  std::vector<Waiver> waivers_;
  mutable std::vector<std::atomic<bool>> entry_used_;
  mutable std::vector<std::atomic<bool>> waiver_used_;
  uint64_t fingerprint_;
};

}  // namespace dumpdiff
