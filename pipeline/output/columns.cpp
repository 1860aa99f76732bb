#include "pipeline/output/columns.h"

#include <array>
#include <functional>

#include "formats/text/csv_writer.h"

namespace dumpdiff {
namespace {

// The parts of a row that it may lack.
const Figures* Compared(const Row& row) { return row.compared && row.figures ? &*row.figures : nullptr; }
const SideTotals* Golden(const Row& row) { return Compared(row) != nullptr ? &row.figures->golden : nullptr; }
const SideTotals* Tested(const Row& row) { return row.figures ? &row.figures->tested : nullptr; }
const TaskLabels* TaskOf(const Row& row) { return row.task ? &*row.task : nullptr; }
const Ticks* ExecutionOf(const Row& row) { return row.task && row.task->execution ? &*row.task->execution : nullptr; }

void Optional(CsvWriter& csv, std::optional<int64_t> value) { value ? csv.Integer(*value) : csv.Empty(); }
void Optional(CsvWriter& csv, std::optional<double> value) { value ? csv.Float(*value) : csv.Empty(); }

template <auto kPart, auto kMember>
void Count(CsvWriter& csv, const Row& row) {
  kPart(row) != nullptr ? csv.Integer(std::invoke(kMember, kPart(row))) : csv.Empty();
}

template <auto kPart, auto kMember>
void Mean(CsvWriter& csv, const Row& row) {
  kPart(row) != nullptr ? csv.Rounded(std::invoke(kMember, kPart(row))) : csv.Empty();
}

template <auto kSide, auto kMember>
void Extreme(CsvWriter& csv, const Row& row) {
  kSide(row) != nullptr&& kSide(row)->finite > 0 ? csv.Float(kSide(row)->*kMember) : csv.Empty();
}

void LargestError(CsvWriter& csv, const Row& row) {
  Compared(row) != nullptr&& row.figures->FinitePairs() > 0 ? csv.Float(row.figures->max_abs) : csv.Empty();
}

using enum CellType;
constexpr auto kResultColumns = std::to_array<ResultColumn>({
    {"run", kText, nullptr},
    {"device", kInteger, [](auto& csv, auto& row) { Optional(csv, row.device); }},
    {"name", kText, [](auto& csv, auto& row) { csv.Text(row.name); }},
    {"kind", kText, [](auto& csv, auto& row) { csv.Word(NameOf(row.kind)); }},
    {"verdict", kText, [](auto& csv, auto& row) { csv.Word(NameOf(row.verdict)); }},
    {"reason", kText, [](auto& csv, auto& row) { csv.Text(row.reason); }},
    {"dtype", kText, [](auto& csv, auto& row) { csv.Word(row.dtype); }},
    {"shape", kText, [](auto& csv, auto& row) { row.shape ? csv.List(*row.shape) : csv.Empty(); }},
    {"informational", kFlag, [](auto& csv, auto& row) { csv.Flag(row.informational); }},
    {"rule", kText, [](auto& csv, auto& row) { csv.Word(row.rule); }},
    {"rule_entry", kText, [](auto& csv, auto& row) { csv.Text(row.rule_entry); }},
    {"waived", kText, [](auto& csv, auto& row) { csv.Text(row.waived); }},
    {"needed_tolerance", kFloat, [](auto& csv, auto& row) { Optional(csv, row.needed_tolerance); }},
    {"total", kInteger, Count<Compared, &Figures::total>},
    {"warn", kInteger, Count<Compared, &Figures::warn>},
    {"fail", kInteger, Count<Compared, &Figures::fail>},
    {"nonfinite", kInteger, Count<Compared, &Figures::nonfinite>},
    {"uncovered", kInteger, [](auto& csv, auto& row) { Optional(csv, row.uncovered); }},
    {"max_abs", kFloat, LargestError},
    {"mae", kFloat, Mean<Compared, &Figures::Mae>},
    {"mre", kFloat, Mean<Compared, &Figures::Mre>},
    {"rmse", kFloat, Mean<Compared, &Figures::Rmse>},
    {"cosine", kFloat, Mean<Compared, &Figures::Cosine>},
    {"mae_top8", kFloat, Mean<Compared, &Figures::mae_top8>},
    {"mae_top100", kFloat, Mean<Compared, &Figures::mae_top100>},
    {"mre_top8", kFloat, Mean<Compared, &Figures::mre_top8>},
    {"mre_top100", kFloat, Mean<Compared, &Figures::mre_top100>},
    {"golden_min", kFloat, Extreme<Golden, &SideTotals::min>},
    {"golden_max", kFloat, Extreme<Golden, &SideTotals::max>},
    {"golden_mean", kFloat, Mean<Golden, &SideTotals::Mean>},
    {"golden_abs_mean", kFloat, Mean<Golden, &SideTotals::AbsMean>},
    {"golden_zeros", kInteger, Count<Golden, &SideTotals::zeros>},
    {"golden_nonfinite", kInteger, Count<Golden, &SideTotals::NonFinite>},
    {"tested_min", kFloat, Extreme<Tested, &SideTotals::min>},
    {"tested_max", kFloat, Extreme<Tested, &SideTotals::max>},
    {"tested_mean", kFloat, Mean<Tested, &SideTotals::Mean>},
    {"tested_abs_mean", kFloat, Mean<Tested, &SideTotals::AbsMean>},
    {"tested_zeros", kInteger, Count<Tested, &SideTotals::zeros>},
    {"tested_nonfinite", kInteger, Count<Tested, &SideTotals::NonFinite>},
    {"callop", kInteger, Count<TaskOf, &TaskLabels::callop>},
    {"task", kInteger, Count<TaskOf, &TaskLabels::task>},
    {"seq", kInteger, Count<TaskOf, &TaskLabels::seq>},
    {"core", kInteger, Count<TaskOf, &TaskLabels::core>},
    {"func_hash", kText, [](auto& csv, auto& row) { row.task ? csv.Unsigned(row.task->func_hash) : csv.Empty(); }},
    {"operand", kText, [](auto& csv, auto& row) { row.task ? csv.Word(row.task->operand) : csv.Empty(); }},
    {"offset", kText, [](auto& csv, auto& row) { row.task ? csv.List(row.task->offset) : csv.Empty(); }},
    {"loops", kText, [](auto& csv, auto& row) { row.task ? csv.Text(row.task->loops) : csv.Empty(); }},
    {"exec_start", kInteger, Count<ExecutionOf, &Ticks::start>},
    {"exec_end", kInteger, Count<ExecutionOf, &Ticks::end>},
    {"role", kText, [](auto& csv, auto& row) { csv.Word(NameOf(row.role)); }},
    {"cause", kText, [](auto& csv, auto& row) { csv.Text(row.cause); }},
    {"symptom", kText, [](auto& csv, auto& row) { csv.Word(NameOf(row.diagnosis.symptom)); }},
    {"symptom_detail", kText, [](auto& csv, auto& row) { csv.Text(row.diagnosis.detail); }},
    {"suspect", kFlag, [](auto& csv, auto& row) { csv.Flag(row.IsSuspect()); }},
    {"key", kText, [](auto& csv, auto& row) { csv.Text(row.key); }},
    {"change", kText, [](auto& csv, auto& row) { csv.Word(NameOf(row.change)); }},
    {"failing_since", kText, [](auto& csv, auto& row) { csv.Text(row.failing_since); }},
    {"failing_share", kFloat,
     [](auto& csv, auto& row) { row.failing_share > 0 ? csv.Rounded(row.failing_share) : csv.Empty(); }},
    {"owner", kText, [](auto& csv, auto& row) { csv.Text(row.owner); }},
    {"where", kText,
     [](auto& csv, auto& row) { row.diagnosis.where.empty() ? csv.Empty() : csv.Verbatim(row.WhereText()); }},
    {"kernel", kText, [](auto& csv, auto& row) { row.task ? csv.Unsigned(row.task->func_hash, "k") : csv.Empty(); }},
});

}  // namespace

std::span<const ResultColumn> ResultColumns() { return kResultColumns; }

std::string ResultHeaderLine() {
  CsvWriter csv;
  for (const ResultColumn& each : kResultColumns) csv.Verbatim(each.name);
  csv.EndRow();
  return csv.Take();
}

std::string ResultLines(std::string_view run, const Rows& rows) {
  CsvWriter csv(640 * rows.size());
  for (auto next = rows.begin(); next != rows.end();) {
    const Row& row = *next++;
    if (next != rows.end()) {
      for (const std::string* text : {&next->name, &next->key}) Prefetch(text->data(), text->size());
      if (const auto later = std::next(next); later != rows.end()) Prefetch(&*later, sizeof(Row));
    }
    csv.Text(run);
    for (const ResultColumn& each : ResultColumns().subspan(1)) each.write(csv, row);
    csv.EndRow();
  }
  return csv.Take();
}

std::string MismatchLines(std::string_view run, const Row& row) {
  if (!row.IsWrong() || !row.shape) return {};
  CsvWriter csv(200 * row.offenders.size());
  for (const Offender& offender : row.offenders) {
    csv.Text(run);
    Optional(csv, row.device);
    csv.Text(row.name);
    csv.Integer(offender.flat_index);
    csv.List(CoordinatesOf(offender.flat_index, *row.shape));
    for (const Wide value : {offender.golden, offender.tested, offender.error, Wide{offender.tolerance}})
      csv.Exact(value);
    csv.EndRow();
  }
  return csv.Take();
}

}  // namespace dumpdiff
