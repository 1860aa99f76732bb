// Keys say which rows, or which tensors, are the same in two places or on two nights.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace dumpdiff {

// A run's name without the parts that change every night: folders named output_<time>_<pid>_<host>.
std::string StableRunName(std::string_view run);

// Completes the keys that a source gives: "<identity of the run>|<key>", with "#2" and so on for repeats.
class RunKeys {
 public:
  RunKeys(const std::string& identity, size_t expected) : prefix_(identity + '|'), repeats_(expected) {}

  // Begin may run on any thread.
  void Begin(std::string& key) const { key.insert(0, prefix_); }
  // Number takes the keys in order.
  void Number(std::string& key);

 private:
  std::string prefix_;
  std::unordered_map<size_t, uint32_t> repeats_;  // by hash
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
