#include "pipeline/cases/case_source.h"

#include <algorithm>
#include <map>
#include <new>
#include <system_error>

#include "pipeline/cases/case_check.h"
#include "pipeline/cases/case_geometry.h"
#include "pipeline/cases/case_text.h"
#include "pipeline/cases/failure_text.h"
#include "pipeline/cases/heat_maps.h"

namespace dumpdiff {
namespace {

std::optional<int64_t> HeadsOf(CaseFolder& folder, const Shape& output) {
  const CaseParameters& parameters = folder.Parameters();
  if (parameters.query_heads) return parameters.query_heads;
  const int64_t size = parameters.value_size.value_or(parameters.key_size.value_or(0));
  if (size > 0 && !output.empty()) return output.back() / size;
  const Result<CaseTensor> q = folder.Load("q");
  return q && q->tensor.view.shape.size() == 4 ? std::optional(q->tensor.view.shape[1]) : std::nullopt;
}

// Without a stated layout, three axes are taken for TND, as the harness does.
Layout LayoutOfOutput(const CaseParameters& parameters, const Shape& shape) {
  const bool stated = parameters.layout_q || parameters.layout_out;
  return !stated && shape.size() == 3 ? Layout::kTnd : parameters.OutLayout();
}

Result<FailureMap> MapByLayout(CaseFolder& folder, const TensorPair& pair, const Rule& rule) {
  const Shape& shape = pair.tested.view.shape;
  const Layout layout = LayoutOfOutput(folder.Parameters(), shape);
  const bool joins_heads = layout == Layout::kBsh || layout == Layout::kSbh;
  const std::optional<int64_t> heads = joins_heads ? HeadsOf(folder, shape) : std::nullopt;
  const Result<TensorView> golden = ViewAsBnsd(pair.golden.view, layout, heads);
  const Result<TensorView> tested = ViewAsBnsd(pair.tested.view, layout, heads);
  if (!tested) return Forward(tested);
  Result<std::vector<Sequence>> batches = QuerySequences(folder.Parameters(), tested->shape);
  if (!batches) return Forward(batches);
  return FailureMap(*golden, *tested, std::move(*batches), rule);
}

// For what fits no layout: one panel, with the last axis across.
FailureMap MapAsOnePanel(const TensorPair& pair, const Rule& rule, std::vector<Tensor>& copies) {
  const Shape& shape = pair.tested.view.shape;
  const int64_t columns = shape.empty() ? 1 : shape.back();
  const int64_t rows = pair.tested.view.Count() / columns;
  for (const Tensor* side : {&pair.golden, &pair.tested}) {
    copies.push_back(Tensor::Owning(DenseCopy(side->view), side->view.type, {1, 1, rows, columns}));
  }
  return {copies[0].view, copies[1].view, {{0, 0, rows, rows}}, rule};
}

class CaseSource : public Source {
 public:
  CaseSource(std::string path, std::string name, CaseOptions options)
      : path_(std::move(path)), options_(std::move(options)), report_{std::move(name)} {}

  std::string Name() const override { return report_.name; }

  Result<Plan> Prepare(const Judge& /*judge*/, RunSummary& summary) override {
    summary.inputs.push_back({"case", path_});
    return Plan{.items = 1};
  }

  uint64_t Compare(size_t /*item*/, const Judge& judge, std::vector<Row>& rows) override {
    JudgeOptions own = judge.Options();
    if (own.rule.name == "pypto" && !options_.keep_pypto_rule) own.rule.name = "fa-v1";
    if (options_.verbose_diff) own.offenders = SIZE_MAX;
    CheckedCase checked;
    try {
      checked = Check(Judge(std::move(own), judge.Clock()));
    } catch (const std::bad_alloc&) {
      checked = {UncheckedPair(kAttentionRowName, Verdict::kError, path_ + ": out of memory")};
    }
    warnings_.insert(warnings_.begin(), checked.warnings.begin(), checked.warnings.end());
    if (options_.log != nullptr && checked.attention.three_way) {
      options_.log->Add(Name(), checked.attention.row.name, *checked.attention.three_way);
    }
    report_.attention = Emit(checked.attention, judge, rows);
    if (checked.lse) report_.lse = Emit(*checked.lse, judge, rows);
    for (CheckedPair& pair : checked.informational) Emit(pair, judge, rows);
    return bytes_read_;
  }

  void Finish(const Judge& /*judge*/, std::vector<Row>& /*held*/, RunSummary& summary) override {
    summary.warnings = std::move(warnings_);
    summary.notes = std::move(notes_);
    summary.pictures = std::move(pictures_);
    if (options_.report) options_.report(report_);
  }

  std::optional<TensorPair> Reload(const Row& row, const Judge& /*judge*/) override {
    const auto found = wrong_pairs_.find(row.name);
    return found == wrong_pairs_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  CheckedCase Check(const Judge& judge) {
    const Result<std::string> failure = options_.produce ? options_.produce() : std::string();
    if (!failure) return {UncheckedPair(kAttentionRowName, Verdict::kError, failure.error().message)};
    if (!failure->empty()) return {UncheckedPair(kAttentionRowName, Verdict::kFail, *failure)};
    Result<CaseFolder> folder =
        CaseFolder::Open(path_, {.dtype = options_.dtype, .layout_q = options_.layout}, judge.Options().io);
    if (!folder) return {UncheckedPair(kAttentionRowName, Verdict::kError, folder.error().message)};
    if (!options_.gpu_dump.empty()) folder->Replace("gpu_out", options_.gpu_dump);
    if (!options_.npu_dump.empty()) folder->Replace("npu_out", options_.npu_dump);
    CheckedCase checked = CheckCase(*folder, report_.name, options_, judge);
    const StageClock::Scope explaining(judge.Clock(), Stage::kExplain);
    Locate(*folder, checked.attention);
    if (!checked.informational.empty()) Locate(*folder, checked.informational.front());
    bytes_read_ = folder->BytesRead();
    return checked;
  }

  // Says and draws where the errors of a pair lie.
  void Locate(CaseFolder& folder, const CheckedPair& pair) {
    const bool fails = pair.row.verdict == Verdict::kFail && !pair.row.informational;
    if (!pair.tensors || !pair.rule || pair.tensors->tested.view.Count() == 0) return;
    if (!fails && options_.viz_dir.empty()) return;
    const Result<FailureMap> by_layout = MapByLayout(folder, *pair.tensors, *pair.rule);
    std::vector<Tensor> copies;
    std::optional<FailureMap> flat;
    const FailureMap& map = by_layout ? *by_layout : flat.emplace(MapAsOnePanel(*pair.tensors, *pair.rule, copies));
    const Shape& shape = pair.tensors->tested.view.shape;
    const HeatMaps maps(map, fmt::format("{} {} {}", Name(), pair.title, ShapeText(shape)), pair.rule->test.rtol);
    if (!options_.viz_dir.empty()) WritePictures(maps, pair.title == "CPU-GPU" ? "_gpu" : "");
    if (!fails) return;
    pictures_.push_back({fmt::format("{}: relative error in the worst heads", pair.title), maps.Overview()});
    if (std::string where = by_layout ? WorstPlaceText(map) : ""; !where.empty()) notes_.push_back(std::move(where));
    if (!options_.fail_analysis) return;
    const CaseParameters& parameters = folder.Parameters();
    report_.analysis = FailureText(Name(), shape, LayoutOfOutput(parameters, shape),
                                   by_layout ? "" : by_layout.error().message, map, parameters.seqused_kv);
  }

  void WritePictures(const HeatMaps& maps, const std::string& suffix) {
    const std::string name = Name() == "." ? BaseName(CanonicalPath(path_)) : Name();
    try {
      maps.WriteFiles(JoinPath(options_.viz_dir, name + suffix));
    } catch (const std::system_error& error) {
      warnings_.emplace_back(error.what());
    }
  }

  CheckBrief Emit(CheckedPair& pair, const Judge& judge, std::vector<Row>& rows) {
    Row& row = pair.row;
    if (!judge.Selects(row.name)) return {};
    const bool decides_badly = !row.informational && row.verdict == Verdict::kFail;
    if (options_.report && (decides_badly || options_.verbose_diff)) {
      report_.details += PairText(Name(), pair, options_.verbose_diff);
    }
    if (pair.tensors && row.IsWrong() && !row.informational) wrong_pairs_[row.name] = *pair.tensors;
    const CheckBrief brief = BriefOf(pair);
    rows.push_back(std::move(row));
    return brief;
  }

  std::string path_;
  CaseOptions options_;
  CaseReport report_;
  uint64_t bytes_read_ = 0;
  std::vector<std::string> warnings_;
  std::vector<std::string> notes_;
  std::vector<Picture> pictures_;
  std::map<std::string, TensorPair> wrong_pairs_;  // a computed golden is in no file
};

}  // namespace

bool IsCaseFolder(const std::vector<std::string>& file_names) {
  const auto has = [&](std::string_view stem) {
    return std::any_of(file_names.begin(), file_names.end(),
                       [&](const std::string& name) { return name.starts_with(stem) && TensorStem(name) == stem; });
  };
  return has("cpu_out") || has("gpu_out") || has("npu_out") || (has("q") && has("k") && has("v"));
}

std::unique_ptr<Source> MakeCaseSource(std::string path, std::string name, CaseOptions options) {
  return std::make_unique<CaseSource>(std::move(path), std::move(name), std::move(options));
}

}  // namespace dumpdiff
