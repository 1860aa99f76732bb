// Keys say which rows, or which tensors, are the same in two places or on two nights.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dumpdiff {

// A run's name without the parts that change every night: folders named output_<time>_<pid>_<host>.
std::string StableRunName(std::string_view run);

// Completes the keys that a source gives: "<identity of the run>|<key>", with "#2" and so on for repeats.
class RunKeys {
 public:
  RunKeys(const std::string& identity, size_t expected)
      : prefix_(identity + '|'), slots_(std::bit_ceil(expected + expected / 2 + 4)) {}

  // On any thread. Returns the hash that Count takes.
  uint64_t Begin(std::string& key) const;
  void Expect(uint64_t hash) const { __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]); }
  // Takes the keys in order, and returns how often each has come by then.
  uint32_t Count(uint64_t hash);
  static void Number(uint32_t count, std::string& key);

 private:
  struct Slot {
    uint64_t hash = 0;
    uint32_t count = 0;
  };

  Slot& SlotOf(uint64_t hash);

  std::string prefix_;
  // Open addressing, since a map that allocates for each key would be much of the work that one thread must do.
  std::vector<Slot> slots_;
  size_t keys_ = 0;
};

// Indices into the two sides. At least one is set.
struct Pairing {
  std::optional<uint32_t> golden;
  std::optional<uint32_t> tested;
};

// The n-th golden with a key gets the n-th tested with it. First come the goldens in order, then the other tested.
std::vector<Pairing> PairByKey(std::span<const std::string_view> golden, std::span<const std::string_view> tested);

// The same for any number of lists: for each key, its position in each. Keys are in the order of their first
// appearance.
using Lineup = std::vector<std::optional<uint32_t>>;
std::vector<Lineup> LineUpByKey(const std::vector<std::vector<std::string_view>>& lists);

}  // namespace dumpdiff
