// The three-way rule as a row of the results, for any command.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "compare/three_way/three_way.h"
#include "pipeline/engine/judge.h"
#include "pipeline/report/outcome.h"

namespace dumpdiff {

struct ThreeWayChoice {
  std::optional<Level> level;            // without one, the harness's rule
  std::optional<ElementType> precision;  // sets the thresholds; the tested tensor's type unless given
  std::string_view symbol;               // for the entries of a rules file
};

// Whether `side`, which is `tested` or a benchmark, has the golden's shape. If not, it fails `row`.
bool CheckShape(const Tensor& golden, const Tensor& side, const Tensor& tested, const Ruling& ruling,
                const Judge& judge, Row& row);

// Fills `row`, which has its name. The verdict and reason are the three-way rule's; figures, offenders and symptom
// are those of golden against tested under the judge's own rule. Unequal shapes fail, and then there is no result.
std::optional<ThreeWayResult> JudgeThreeWay(const Tensor& golden, const Tensor& benchmark, const Tensor& tested,
                                            const ThreeWayChoice& choice, const Judge& judge, Row& row);

// Gathers both sides' figures, from any thread, for the member `three_way` of summary.json.
class ThreeWayLog {
 public:
  void Add(const std::string& run, const std::string& name, ThreeWayResult result);
  // For JobOptions::conclude. Adds nothing if there are no results.
  void AddTo(Outcome& outcome) const;

 private:
  std::mutex mutex_;
  std::multimap<std::pair<std::string, std::string>, ThreeWayResult> results_;
};

}  // namespace dumpdiff
