// One pass through a model, in which the inputs and outputs of its modules or functions were recorded.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compare/error_spread.h"
#include "pipeline/model/dataflow.h"

namespace dumpdiff {

inline constexpr std::string_view kWholeModel = "(model)";

struct RecordedCall {
  std::string name;
  size_t parent = kNobody;  // the call around it
  bool has_inputs = false;
  bool has_children = false;
};

struct RecordedTensor {
  size_t item;
  size_t call;
  bool is_output;
};

// A call's inputs come before its outputs. The calls inside it come before its outputs, and may come before its inputs.
struct Recording {
  std::vector<RecordedCall> calls = {{std::string(kWholeModel)}};  // the first is around all others
  std::vector<RecordedTensor> tensors;                             // in order
};

// What the rule `growth` needs to know of a pair.
struct MeasuredError {
  ErrorSpread spread;
  std::optional<ErrorSizes> of_benchmark;
  ElementType type{};  // the coarser
  int64_t count = 0;
  double golden_sum = 0;
  double zero_share = 0;       // of the golden
  double differing_share = 0;  // only of integers
  double largest_error = 0;
  bool lies_between_0_and_1 = false;
};

// What that rule finds of it.
struct GrowthVerdict {
  enum Kind : uint8_t { kNone, kRight, kJump, kInherited, kRoutedElsewhere };

  Kind kind = kNone;
  double noise = 0;  // the relative error that would have been explained
  std::string reason;
};

}  // namespace dumpdiff
