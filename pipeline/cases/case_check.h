// Loads and judges the outputs of one case.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/cases/case_folder.h"
#include "pipeline/cases/case_source.h"

namespace dumpdiff {

inline constexpr std::string_view kAttentionRowName = "attn";

struct CheckedPair {
  Row row;
  std::string title;  // "CPU-NPU"
  // Set if the row was compared:
  std::optional<TensorPair> tensors;
  std::optional<Rule> rule;
  std::optional<ThreeWayResult> three_way;
};

struct CheckedCase {
  CheckedPair attention;
  std::optional<CheckedPair> lse;
  std::vector<CheckedPair> informational;  // CPU-GPU, then GPU-NPU
  std::vector<std::string> warnings;
};

CheckedPair UncheckedPair(std::string_view name, Verdict verdict, std::string reason);

// A rules file sees the name of the case as the symbol of its rows.
CheckedCase CheckCase(CaseFolder& folder, std::string_view name, const CaseOptions& options, const Judge& judge);

}  // namespace dumpdiff
