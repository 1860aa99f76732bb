#include "pipeline/sources/attention/case_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compare/value_walk.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr size_t kElementsListed = 10;

int64_t FailingElements(const Figures& figures, const Rule& rule) {
  return figures.warn + rule.WrongNonFinite(figures);
}

double RelativeError(double golden, double tested) { return std::abs(tested - golden) / (std::abs(golden) + 1e-6); }

// The harness divides by the golden alone, which the row's own relative error does not.
std::pair<double, double> MaxAndMeanRelativeError(const TensorPair& pair, int64_t finite_pairs) {
  double largest = 0;
  double sum = 0;
  const FlatRange all{0, pair.tested.view.Count()};
  WalkValues(pair.golden.view, pair.tested.view, {&all, 1}, [&](const ValueBlock& block) {
    for (size_t i = 0; i < block.golden.size(); ++i) {
      const double relative = RelativeError(block.golden[i], block.tested[i]);
      if (!std::isfinite(relative)) continue;
      largest = std::max(largest, relative);
      sum += relative;
    }
    return true;
  });
  return {largest, sum / static_cast<double>(finite_pairs)};
}

std::string FiguresText(const TensorPair& pair, const Figures& figures, const Rule& rule) {
  const auto [max_relative, mean_relative] = MaxAndMeanRelativeError(pair, figures.FinitePairs());
  const auto shown = [&](double value) { return rule.WrongNonFinite(figures) > 0 ? NAN : value; };
  const int64_t failing = FailingElements(figures, rule);
  return fmt::format(
      "  shape {}  MaxAbsErr {:.8f}  MeanAbsErr {:.8f}  MaxRelErr {:.8f}  MeanRelErr {:.8f}\n"
      "  {} / {} elements fail ({:.4f}%) under {}, rtol {}, atol {}\n",
      ShapeText(pair.tested.view.shape), shown(static_cast<double>(figures.max_abs)),
      shown(figures.Mae().value_or(NAN)), shown(max_relative), shown(mean_relative), failing, figures.total,
      100.0 * static_cast<double>(failing) / static_cast<double>(std::max<int64_t>(figures.total, 1)), rule.name,
      rule.test.rtol, rule.test.atol);
}

std::string ElementsText(const std::vector<Offender>& offenders, size_t limit) {
  if (offenders.empty()) return "";
  std::string text = fmt::format("  {:>10} {:>15} {:>15} {:>14} {:>12}\n", "index", "golden", "tested", "abs", "rel");
  for (size_t i = 0; i < std::min(offenders.size(), limit); ++i) {
    const auto golden = static_cast<double>(offenders[i].golden);
    const auto tested = static_cast<double>(offenders[i].tested);
    text += fmt::format("  {:10} {:+15.8f} {:+15.8f} {:14.8f} {:12.6f}\n", offenders[i].flat_index, golden, tested,
                        std::abs(tested - golden), RelativeError(golden, tested));
  }
  return text;
}

std::string ThreeWayText(const ThreeWayResult& result) {
  std::string text = fmt::format("  {:24}{:>18}{:>18}\n", result.rule, "NPU", "GPU");
  for (const SideFigure& figure : result.figures) {
    text += fmt::format("  {:24}{:>18.9g}{:>18.9g}\n", figure.name, figure.tested, figure.benchmark);
  }
  return text;
}

}  // namespace

CheckBrief BriefOf(const JudgedPair& pair) {
  const Row& row = pair.row;
  CheckBrief brief{row.verdict};
  if (pair.rule == nullptr || !row.figures || row.figures->total == 0) return brief;
  brief.max_abs = pair.rule->WrongNonFinite(*row.figures) > 0 ? NAN : static_cast<double>(row.figures->max_abs);
  brief.fail_ratio =
      static_cast<double>(FailingElements(*row.figures, *pair.rule)) / static_cast<double>(row.figures->total);
  return brief;
}

std::string PairText(const std::string& case_name, const JudgedPair& pair, bool every_element) {
  const Row& row = pair.row;
  std::string text = Printable(fmt::format("{} {}: {}{}{}", case_name, pair.title, NameOf(row.verdict),
                                           row.reason.empty() ? "" : ", ", row.reason));
  text += '\n';
  if (pair.tensors) text += FiguresText(*pair.tensors, *row.figures, *pair.rule);
  if (row.three_way) text += ThreeWayText(*row.three_way);
  return text + ElementsText(row.offenders, every_element ? SIZE_MAX : kElementsListed) + '\n';
}

}  // namespace dumpdiff
