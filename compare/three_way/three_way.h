// Judges a tensor's error against the golden by the error that a trusted benchmark makes against the same golden.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/core/tensor_view.h"

namespace dumpdiff {

// The levels of Ascend's precision standard, from ordinary to critical operators.
enum class Level : uint8_t { kL0, kL1, kL2 };
enum class ThreeWayStatus : uint8_t { kPass, kWarning, kFailed };

std::vector<std::string> LevelNames();
std::optional<Level> ParseLevel(std::string_view name);
std::string_view NameOf(Level level);
// As the harness spells it: "Pass", "warning" or "Failed".
std::string_view NameOf(ThreeWayStatus status);

// NaN for a mean of nothing.
struct SideFigure {
  std::string_view name;
  double tested = 0;
  double benchmark = 0;
};

struct Finding {
  std::string_view token;  // the figure that it is about
  bool is_error = false;   // else a warning
  std::string detail;
};

struct ThreeWayResult {
  std::string_view rule;  // "three-way" or a level's name
  std::vector<SideFigure> figures;
  std::vector<Finding> findings;

  ThreeWayStatus Status() const;
  // The findings in words.
  std::string Reason() const;
  // The findings as the harness joins them: " diff_rmse error/ err_total_nan warning/".
  std::string Tokens() const;
};

// The views have one shape. `precision` is the type that the operator computes in, which sets the thresholds. Without
// a level the FlashAttention harness's rule applies; it has no thresholds for integers and floats of 8 bits or fewer,
// which are judged at L0.
ThreeWayResult CompareThreeWay(const TensorView& golden, const TensorView& benchmark, const TensorView& tested,
                               ElementType precision, std::optional<Level> level);

}  // namespace dumpdiff
