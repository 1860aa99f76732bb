// Loads the outputs of one case, and pairs them.
#pragma once

#include <string>
#include <vector>

#include "pipeline/sources/attention/case_folder.h"
#include "pipeline/sources/attention/case_source.h"

namespace dumpdiff {

inline constexpr const char* kAttentionRowName = "attn";

enum class CasePart : uint8_t { kCpuNpu, kCpuGpu, kGpuNpu, kLse };

struct PairedCase {
  std::vector<Pair> pairs;      // the one that decides comes first
  std::vector<CasePart> parts;  // by pair
  std::vector<std::string> warnings;

  static PairedCase Obstructed(Obstacle obstacle) {
    return {{Pair::Obstructed(kAttentionRowName, std::move(obstacle))}, {CasePart::kCpuNpu}};
  }
};

// A rules file sees the `name` of the case as the symbol of its rows.
PairedCase PairCase(CaseFolder& folder, std::string_view name, const CaseOptions& options, StageClock& clock);

}  // namespace dumpdiff
