#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pipeline/diff/survey.h"

namespace dumpdiff {

// Indices into the two sides. At least one is set.
struct Pairing {
  std::optional<uint32_t> golden;
  std::optional<uint32_t> tested;
};

// The n-th golden with a key gets the n-th tested with it. First come the goldens in order, then the other tested.
std::vector<Pairing> PairByKey(std::span<const std::string_view> golden, std::span<const std::string_view> tested);

// By name, and two files of one tensor each by their place alone. What a file that cannot be read might have answered
// is left out, so that such a file costs one row.
std::vector<Pairing> PairSurveys(const Survey& golden, const Survey& tested);

}  // namespace dumpdiff
