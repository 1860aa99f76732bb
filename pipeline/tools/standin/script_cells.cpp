#include "pipeline/tools/standin/script_cells.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "compare/rules/pypto_rule.h"
#include "formats/text/csv_writer.h"

namespace dumpdiff {
namespace {

constexpr double kScriptNan = std::numeric_limits<double>::quiet_NaN();

std::string ScriptFigure(std::optional<double> value) { return PythonNumber(value.value_or(kScriptNan), 16); }

// The stray parentheses are the script's.
std::string ScriptReason(const Totals& totals, int64_t budget) {
  std::string reason;
  if (totals.warn > budget) reason += fmt::format("cnt_warn(={}) > tol_cnt(={}),", totals.warn, budget);
  if (totals.fail > 0) reason += fmt::format("cnt_fail(={}) > 0),", totals.fail);
  if (totals.nonfinite > 0) reason += fmt::format("cnt_infnan(={}) > 0),", totals.nonfinite);
  if (!reason.empty()) reason.pop_back();
  return reason;
}

// Our statistics leave non-finite values out; the script's let them spread.
void AddScriptSide(const std::array<std::string_view, 6>& columns, const SideTotals& side, ScriptCells& cells) {
  const bool undefined = side.nans > 0 || side.finite + side.NonFinite() == 0;
  const double high = side.positive_infinities > 0 ? HUGE_VAL : 0;
  const double low = side.negative_infinities > 0 ? -HUGE_VAL : 0;
  const std::array<double, 4> figures = {high > 0 ? high : static_cast<double>(side.max),
                                         low < 0 ? low : static_cast<double>(side.min),
                                         side.Mean().value_or(0) + high + low, side.AbsMean().value_or(0) + high - low};
  for (size_t i = 0; i < figures.size(); ++i)
    cells.emplace_back(columns[i], ScriptFigure(undefined ? kScriptNan : figures[i]));
  cells.emplace_back(columns[4], std::to_string(side.zeros));
  cells.emplace_back(columns[5], std::to_string(side.NonFinite()));
}

}  // namespace

std::string PythonNumber(double value, int digits) {
  return std::isnan(value) ? "nan" : fmt::format("{:.{}g}", value, digits);
}

void AddScriptVerdict(ScriptForm form, std::string_view verdict, std::string reason, ScriptCells& cells) {
  cells.emplace_back("AB>RESULT", verdict);
  cells.emplace_back(form == ScriptForm::kJune ? "result_reason" : "AB>RESULT_REASON", std::move(reason));
}

void AddScriptResult(ScriptForm form, const Rule& rule, const Figures& figures, ScriptCells& cells) {
  const int64_t budget = PyptoOutlierBudget(rule.test, figures);
  const std::string reason = ScriptReason(figures, budget);
  AddScriptVerdict(form, reason.empty() ? "PASS" : "FAIL", reason, cells);
  const bool nan_difference = figures.golden.nans + figures.tested.nans + figures.same_infinity > 0;
  const auto absolute = [&](std::optional<double> mean) {
    if (nan_difference) return ScriptFigure(kScriptNan);
    return ScriptFigure(figures.nonfinite > 0 ? HUGE_VAL : mean);
  };
  const auto relative = [&](std::optional<double> mean) {
    return ScriptFigure(figures.FinitePairs() == figures.both_zero ? kScriptNan : mean);
  };
  cells.insert(cells.end(),
               {{"AB>rtol/atol", fmt::format("{:g}/{:g}", rule.test.rtol, rule.test.atol)},
                {"AB>fail_cnt/warn_cnt/tol_cnt", fmt::format("{}/{}/{}", figures.fail, figures.warn, budget)},
                {"AB>total_cnt/zero_cnt/infnan_cnt",
                 fmt::format("{}/{}/{}", figures.total, figures.both_zero, figures.nonfinite)},
                {"AB>mae", absolute(figures.Mae())},
                {"AB>mae_top8", absolute(figures.mae_top8)},
                {"AB>mae_top1permil", absolute(figures.mae_top100)},
                {"AB>mre", relative(figures.Mre())},
                {"AB>mre_top8", relative(figures.mre_top8)},
                {"AB>mre_top1permil", relative(figures.mre_top100)}});
  AddScriptSide({"A>max", "A>min", "A>avg", "A>aavg", "A>zero", "A>infnan"}, figures.golden, cells);
  AddScriptSide({"B>max", "B>min", "B>avg", "B>aavg", "B>zero", "B>infnan"}, figures.tested, cells);
}

std::vector<std::string_view> ScriptColumns(const std::vector<ScriptCells>& rows) {
  std::vector<std::string_view> columns;
  for (const ScriptCells& row : rows) {
    for (const auto& cell : row) {
      if (std::find(columns.begin(), columns.end(), cell.first) == columns.end()) columns.push_back(cell.first);
    }
  }
  return columns;
}

std::string ScriptCsv(const std::vector<std::string_view>& columns, const std::vector<ScriptCells>& rows) {
  CsvWriter csv;
  if (columns.empty()) return {};
  for (const std::string_view column : columns) csv.Verbatim(column);
  csv.EndRow();
  for (const ScriptCells& row : rows) {
    for (const std::string_view column : columns) {
      const auto cell = std::find_if(row.begin(), row.end(), [&](const auto& each) { return each.first == column; });
      cell == row.end() ? csv.Empty() : csv.Verbatim(cell->second);
    }
    csv.EndRow();
  }
  return csv.Take();
}

int64_t UnixMicroseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

}  // namespace dumpdiff
