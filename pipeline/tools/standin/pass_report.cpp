#include "pipeline/tools/standin/script_reports.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstdio>

#include "formats/io/output_file.h"
#include "pipeline/engine/flow.h"
#include "pipeline/tools/standin/pass_report_cells.h"
#include "pipeline/tools/standin/script_pairing.h"
#include "pipeline/tools/standin/side_files.h"

namespace dumpdiff {
namespace {

constexpr size_t kReportWriteBytes = size_t{1} << 20;

std::string PassReportPath(const PassStep& step) {
  const auto label = [](const Phase& phase) {
    return fmt::format("Pass_{:02}_{}", std::max<int64_t>(phase.number, 0), phase.pass);
  };
  return JoinPath(step.after.saved->folder,
                  fmt::format("verify_graph_result_cmp~{}~{}~{}.csv", label(*step.before.phase),
                              label(*step.after.phase), UnixMicroseconds()));
}

// Pairs everything first, because the columns depend on which rows are unpaired. The lines are then streamed.
class PassReportSource : public Source {
 public:
  PassReportSource(const PassRequest& request, PassStep step, std::string path, size_t detail_rows, OutputFile& file)
      : request_(request),
        step_(std::move(step)),
        pairing_(step_),
        path_(std::move(path)),
        detail_rows_(detail_rows),
        file_(file) {}

  Status List() override {
    ListLines();
    if (!lines_.empty()) return {};
    return Fail("{} has no row that the script compares{}", step_.after.phase->folder,
                findings.warnings.empty() ? "" : "; " + findings.warnings.back());
  }

  Plan Group() override {
    tbb::parallel_for(size_t{0}, lines_.size(),
                      [&](size_t i) { lines_[i].match = pairing_.Find(lines_[i].operation); });
    const auto is_paired = [](const Line& line) { return line.match.counterpart.before != nullptr; };
    cells_.emplace(step_, !std::all_of(lines_.begin(), lines_.end(), is_paired));
    std::vector<ScriptCells> samples = {LabelsOf(0)};
    if (const auto paired = std::find_if(lines_.begin(), lines_.end(), is_paired); paired != lines_.end()) {
      samples.push_back(LabelsOf(paired - lines_.begin()));
      const Rule rule = context->judge.RulingFor({}, ElementType::kFloat32, ElementType::kFloat32).rule;
      AddScriptResult(ScriptForm::kAugust, rule, {}, samples.back());
    }
    columns_ = ScriptColumns(samples);
    unwritten_ = ScriptCsv(columns_, {});
    header_bytes_ = unwritten_.size();
    return Plan{lines_.size(), uint64_t{256} << 10};
  }

  void DecodeAndPair(Item& item) override {
    const Line& line = lines_[item.number];
    item.pairs.push_back(pairing_.PairOf(line.operation, line.match.counterpart, context->io));
  }

  void Compared(Item& item, const Rows& rows) override {
    const Row& row = rows.front();
    std::vector<ScriptCells> cells = {LabelsOf(item.number)};
    if (row.verdict == Verdict::kError) AddScriptVerdict(ScriptForm::kAugust, "ERROR", row.reason, cells.front());
    if (row.compared)
      AddScriptResult(ScriptForm::kAugust, item.comparisons.front()->ruling.rule, *row.figures, cells.front());
    lines_[item.number].text = ScriptCsv(columns_, cells).substr(header_bytes_);
    if (row.verdict != Verdict::kFail) return;
    const Pair& pair = item.pairs.front();
    const Comparison& comparison = *item.comparisons.front();
    WriteDetailFile(
        path_, row.name,
        FindDetails(pair.golden->view, pair.tested->view, comparison.ruling.rule, comparison.statistics, detail_rows_),
        pair.tested->view.shape);
  }

  void Ordered(size_t number) override {
    unwritten_ += std::exchange(lines_[number].text, {});
    if (unwritten_.size() >= kReportWriteBytes || number + 1 == lines_.size())
      file_.Write(std::exchange(unwritten_, {}));
  }

 private:
  struct Line {
    size_t operation;
    ScriptMatch match;
    std::string text;
  };

  const Operation& OperationOf(const Line& line) const { return step_.after.phase->operations[line.operation]; }

  void ListLines() {
    const std::vector<Operation>& operations = step_.after.phase->operations;
    size_t without_loops = 0;
    // The script drops rows without loops, and dies on a kernel that has no others.
    const bool has_loops = std::ranges::any_of(operations, [](const Operation& one) { return !one.loops.empty(); });
    for (size_t i = 0; i < operations.size(); ++i) {
      if (!request_.Selects(operations[i]) || !pairing_.CanPair(operations[i])) continue;
      if (has_loops && operations[i].loops.empty()) {
        ++without_loops;
      } else {
        lines_.push_back({i});
      }
    }
    std::stable_sort(lines_.begin(), lines_.end(),
                     [&](const Line& a, const Line& b) { return OperationOf(a).time < OperationOf(b).time; });
    if (without_loops == 0) return;
    findings.warnings.push_back(fmt::format(
        "{} rows without LOOP_INFO are left out, as the script does; `dumpdiff passes` compares them", without_loops));
  }

  ScriptCells LabelsOf(size_t number) const {
    const Line& line = lines_[number];
    const Counterpart& counterpart = line.match.counterpart;
    if (counterpart.before != nullptr) return cells_->OfPaired(number + 1, OperationOf(line), *counterpart.before);
    return cells_->OfUnpaired(number + 1, OperationOf(line), pairing_.KeyColumn(), line.match.key_is_absent);
  }

  const PassRequest& request_;
  PassStep step_;
  ScriptPairing pairing_;
  std::string path_;
  size_t detail_rows_;
  OutputFile& file_;
  std::vector<Line> lines_;
  std::optional<PassReportCells> cells_;
  std::vector<std::string_view> columns_;
  size_t header_bytes_ = 0;
  std::string unwritten_;
};

}  // namespace

ScriptReport WritePassReport(PassRequest request, const PassReportOptions& options) {
  // Where neither pass is the later one, the script takes the second as the golden.
  std::reverse(request.folders.begin(), request.folders.end());
  std::reverse(request.passes.begin(), request.passes.end());
  const PassSteps plan = OrRefuse(PlanPassSteps(request));
  ScriptReport report{PassReportPath(plan.steps.front())};
  const std::string partial = report.path + ".part";
  StageClock clock;
  const Judge judge({.rule = {"pypto", options.rtol, options.atol}, .offenders = 0, .diagnose = false}, clock);
  OutputFile file(partial);
  try {
    report.summary =
        RunFlow(std::make_unique<PassReportSource>(request, plan.steps.front(), report.path, options.detail_rows, file),
                {judge, clock});
    file.Close();
    if (std::rename(partial.c_str(), report.path.c_str()) != 0) ThrowWriteError("write", report.path);
  } catch (...) {
    std::remove(partial.c_str());
    throw;
  }
  report.summary.warnings.insert(report.summary.warnings.begin(), plan.warnings.begin(), plan.warnings.end());
  return report;
}

}  // namespace dumpdiff
