#include "pipeline/report/result_rows.h"

#include <utility>

#include "formats/text/csv_writer.h"

namespace dumpdiff {
namespace {

void WriteOptional(CsvWriter& csv, std::optional<int64_t> value) { value ? csv.Integer(*value) : csv.Empty(); }

void WriteIdentity(CsvWriter& csv, std::string_view run, const Row& row) {
  csv.Text(run);
  WriteOptional(csv, row.device);
  csv.Text(row.name);
}

void WriteJudgement(CsvWriter& csv, const Row& row) {
  csv.Verbatim(NameOf(row.kind));
  csv.Verbatim(NameOf(row.verdict));
  csv.Text(row.reason);
  csv.Verbatim(row.dtype);
  csv.Verbatim(row.shape ? ShapeText(*row.shape) : "");
  csv.Flag(row.informational);
  csv.Verbatim(row.rule);
  csv.Text(row.rule_entry);
  csv.Text(row.waived);
  row.needed_tolerance ? csv.Exact(*row.needed_tolerance) : csv.Empty();
}

void WriteErrors(CsvWriter& csv, const Row& row) {
  if (!row.compared || !row.figures) {
    csv.Empty(4);
    WriteOptional(csv, row.uncovered);
    return csv.Empty(9);
  }
  const Figures& figures = *row.figures;
  for (const int64_t count : {figures.total, figures.warn, figures.fail, figures.nonfinite}) csv.Integer(count);
  WriteOptional(csv, row.uncovered);
  figures.FinitePairs() > 0 ? csv.Exact(figures.max_abs) : csv.Empty();
  for (const std::optional<double> mean :
       {figures.Mae(), figures.Mre(), figures.Rmse(), figures.Cosine(), figures.mae_top8, figures.mae_top100,
        figures.mre_top8, figures.mre_top100}) {
    csv.Rounded(mean);
  }
}

void WriteSide(CsvWriter& csv, const SideTotals* side) {
  if (side == nullptr) return csv.Empty(6);
  for (const Wide extreme : {side->min, side->max}) side->finite > 0 ? csv.Exact(extreme) : csv.Empty();
  csv.Rounded(side->Mean());
  csv.Rounded(side->AbsMean());
  csv.Integer(side->zeros);
  csv.Integer(side->NonFinite());
}

void WriteTask(CsvWriter& csv, const std::optional<TaskLabels>& task) {
  if (!task) return csv.Empty(10);
  for (const int64_t number : {int64_t{task->callop}, int64_t{task->task}, task->seq, int64_t{task->core}}) {
    csv.Integer(number);
  }
  csv.Unsigned(task->func_hash);
  csv.Verbatim(task->operand);
  csv.Verbatim(ShapeText(task->offset));
  csv.Text(task->loops);
  if (!task->execution) return csv.Empty(2);
  csv.Integer(task->execution->start);
  csv.Integer(task->execution->end);
}

void WriteFindings(CsvWriter& csv, const Row& row) {
  csv.Verbatim(NameOf(row.role));
  csv.Text(row.cause);
  csv.Verbatim(NameOf(row.diagnosis.symptom));
  csv.Text(row.diagnosis.detail);
  csv.Flag(row.IsSuspect());
  csv.Text(row.key);
  csv.Verbatim(NameOf(row.change));
  csv.Text(row.failing_since);
}

}  // namespace

std::string_view ResultHeaderLine() {
  return "run,device,name,kind,verdict,reason,dtype,shape,informational,rule,rule_entry,waived,needed_tolerance,"
         "total,warn,fail,nonfinite,uncovered,max_abs,mae,mre,rmse,cosine,mae_top8,mae_top100,mre_top8,mre_top100,"
         "golden_min,golden_max,golden_mean,golden_abs_mean,golden_zeros,golden_nonfinite,"
         "tested_min,tested_max,tested_mean,tested_abs_mean,tested_zeros,tested_nonfinite,"
         "callop,task,seq,core,func_hash,operand,offset,loops,exec_start,exec_end,"
         "role,cause,symptom,symptom_detail,suspect,key,change,failing_since\n";
}

std::string ResultLines(std::string_view run, std::span<const Row> rows) {
  CsvWriter csv(640 * rows.size());
  for (const Row& row : rows) {
    WriteIdentity(csv, run, row);
    WriteJudgement(csv, row);
    WriteErrors(csv, row);
    WriteSide(csv, row.compared && row.figures ? &row.figures->golden : nullptr);
    WriteSide(csv, row.figures ? &row.figures->tested : nullptr);
    WriteTask(csv, row.task);
    WriteFindings(csv, row);
    csv.EndRow();
  }
  return csv.Take();
}

std::string_view MismatchHeaderLine() { return "run,device,name,index,coordinates,golden,tested,error,tolerance\n"; }

std::string TakeMismatchLines(std::string_view run, Row& row) {
  const std::vector<Offender> offenders = std::exchange(row.offenders, {});
  if (!offenders.empty()) row.first_offender = offenders.front().flat_index;
  if (!row.IsWrong() || !row.shape) return {};
  CsvWriter csv(200 * offenders.size());
  for (const Offender& offender : offenders) {
    WriteIdentity(csv, run, row);
    csv.Integer(offender.flat_index);
    csv.Verbatim(ShapeText(CoordinatesOf(offender.flat_index, *row.shape)));
    for (const Wide value : {offender.golden, offender.tested, offender.error, Wide{offender.tolerance}})
      csv.Exact(value);
    csv.EndRow();
  }
  return csv.Take();
}

}  // namespace dumpdiff
