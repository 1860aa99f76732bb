#include "pipeline/passes/pass_report.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "formats/io/output_file.h"
#include "pipeline/engine/flow.h"
#include "pipeline/passes/pass_report_cells.h"
#include "pipeline/passes/script_pairing.h"
#include "pipeline/standin/detail_file.h"
#include "pipeline/standin/pass_numbers.h"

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

  std::string Name() const override { return "."; }

  Result<Plan> Prepare(const Judge& judge, RunSummary& summary) override {
    ListItems(summary);
    if (items_.empty()) {
      return Fail("{} has no row that the script compares{}", step_.after.phase->folder,
                  summary.warnings.empty() ? "" : "; " + summary.warnings.back());
    }
    tbb::parallel_for(size_t{0}, items_.size(),
                      [&](size_t i) { items_[i].match = pairing_.Find(items_[i].operation); });
    const auto is_paired = [](const Item& item) { return item.match.counterpart.before != nullptr; };
    cells_.emplace(step_, !std::all_of(items_.begin(), items_.end(), is_paired));
    std::vector<ScriptCells> samples = {LabelsOf(0)};
    if (const auto paired = std::find_if(items_.begin(), items_.end(), is_paired); paired != items_.end()) {
      samples.push_back(LabelsOf(paired - items_.begin()));
      const Rule rule = judge.RulingFor({}, ElementType::kFloat32, ElementType::kFloat32).rule;
      AddScriptResult(ScriptForm::kAugust, rule, {}, samples.back());
    }
    columns_ = ScriptColumns(samples);
    unwritten_ = ScriptCsv(columns_, {});
    header_bytes_ = unwritten_.size();
    return Plan{items_.size(), uint64_t{256} << 10};
  }

  uint64_t Compare(size_t number, const Judge& judge, std::vector<Row>& rows) override {
    Item& item = items_[number];
    Row& row = rows.emplace_back(Row{.name = std::string(OperationOf(item).file)});
    std::vector<ScriptCells> cells = {LabelsOf(number)};
    if (item.match.counterpart.before == nullptr) {
      row.Skip(item.match.counterpart.why_not);
    } else {
      ComparePaired(item, judge, row, cells.front());
    }
    item.line = ScriptCsv(columns_, cells).substr(header_bytes_);
    return 0;
  }

  void Collect(size_t number) override {
    unwritten_ += std::exchange(items_[number].line, {});
    if (unwritten_.size() >= kReportWriteBytes || number + 1 == items_.size())
      file_.Write(std::exchange(unwritten_, {}));
  }

 private:
  struct Item {
    size_t operation;
    ScriptMatch match;
    std::string line;
  };

  const Operation& OperationOf(const Item& item) const { return step_.after.phase->operations[item.operation]; }

  void ListItems(RunSummary& summary) {
    const std::vector<Operation>& operations = step_.after.phase->operations;
    size_t without_loops = 0;
    // The script drops rows without loops, and dies on a kernel that has no others.
    const bool has_loops = std::ranges::any_of(operations, [](const Operation& one) { return !one.loops.empty(); });
    for (size_t i = 0; i < operations.size(); ++i) {
      if (!request_.Selects(operations[i]) || !pairing_.CanPair(operations[i])) continue;
      if (has_loops && operations[i].loops.empty()) {
        ++without_loops;
      } else {
        items_.push_back({i});
      }
    }
    std::stable_sort(items_.begin(), items_.end(),
                     [&](const Item& a, const Item& b) { return OperationOf(a).time < OperationOf(b).time; });
    if (without_loops == 0) return;
    summary.warnings.push_back(fmt::format(
        "{} rows without LOOP_INFO are left out, as the script does; `dumpdiff passes` compares them", without_loops));
  }

  ScriptCells LabelsOf(size_t number) const {
    const Item& item = items_[number];
    const Counterpart& counterpart = item.match.counterpart;
    if (counterpart.before != nullptr) return cells_->OfPaired(number + 1, OperationOf(item), *counterpart.before);
    return cells_->OfUnpaired(number + 1, OperationOf(item), pairing_.KeyColumn(), item.match.key_is_absent);
  }

  void ComparePaired(const Item& item, const Judge& judge, Row& row, ScriptCells& cells) const {
    const Result<TensorPair> pair = pairing_.Load(item.operation, item.match.counterpart, judge.Options().io);
    if (!pair) row.SetError(pair.error().message);
    const Comparison comparison = pair ? judge.Compare(pair->golden, pair->tested, Subject{}, row) : Comparison{};
    if (row.verdict == Verdict::kError) return AddScriptVerdict(ScriptForm::kAugust, "ERROR", row.reason, cells);
    const Rule& rule = comparison.ruling.rule;
    AddScriptResult(ScriptForm::kAugust, rule, *row.figures, cells);
    if (row.verdict != Verdict::kFail) return;
    WriteDetailFile(path_, row.name,
                    FindDetails(pair->golden.view, pair->tested.view, rule, comparison.statistics, detail_rows_),
                    pair->tested.view.shape);
  }

  const PassRequest& request_;
  PassStep step_;
  ScriptPairing pairing_;
  std::string path_;
  size_t detail_rows_;
  OutputFile& file_;
  std::vector<Item> items_;
  std::optional<PassReportCells> cells_;
  std::vector<std::string_view> columns_;
  size_t header_bytes_ = 0;
  std::string unwritten_;
};

}  // namespace

PassReport WritePassReport(PassRequest request, const PassReportOptions& options) {
  // Where neither pass is the later one, the script takes the second as the golden.
  std::reverse(request.folders.begin(), request.folders.end());
  std::reverse(request.passes.begin(), request.passes.end());
  const Result<PassSteps> plan = PlanPassSteps(request);
  if (!plan) throw std::runtime_error(plan.error().message);
  PassReport report{PassReportPath(plan->steps.front())};
  const std::string partial = report.path + ".part";
  StageClock clock;
  const Judge judge({.rule = {"pypto", options.rtol, options.atol}, .offenders = 0, .diagnose = false}, clock);
  OutputFile file(partial);
  try {
    std::vector<std::unique_ptr<Source>> sources;
    sources.push_back(
        std::make_unique<PassReportSource>(request, plan->steps.front(), report.path, options.detail_rows, file));
    report.summary = std::move(RunFlow(std::move(sources), judge, {}, BrokenSource::kThrow).front());
    file.Close();
    if (std::rename(partial.c_str(), report.path.c_str()) != 0) ThrowWriteError("write", report.path);
  } catch (...) {
    std::remove(partial.c_str());
    throw;
  }
  report.summary.warnings.insert(report.summary.warnings.begin(), plan->warnings.begin(), plan->warnings.end());
  return report;
}

}  // namespace dumpdiff
