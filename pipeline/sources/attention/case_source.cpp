#include "pipeline/sources/attention/case_source.h"

#include <algorithm>
#include <map>
#include <new>
#include <system_error>

#include "formats/io/file_stamp.h"
#include "formats/text/strings.h"
#include "pipeline/sources/attention/case_geometry.h"
#include "pipeline/sources/attention/case_pairs.h"
#include "pipeline/sources/attention/case_text.h"
#include "pipeline/sources/attention/failure_text.h"
#include "pipeline/sources/attention/heat_maps.h"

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

// A tensor that fits no layout is drawn as one panel, with its last axis across.
FailureMap MapAsOnePanel(const TensorPair& pair, const Rule& rule, std::vector<Tensor>& copies) {
  const Shape& shape = pair.tested.view.shape;
  const int64_t columns = shape.empty() ? 1 : shape.back();
  const int64_t rows = pair.tested.view.Count() / columns;
  for (const Tensor* side : {&pair.golden, &pair.tested}) {
    copies.push_back(Tensor::Owning(DenseCopy(side->view), side->view.type, {1, 1, rows, columns}));
  }
  return {copies[0].view, copies[1].view, {{0, 0, rows, rows}}, rule};
}

// A case is known by its parameters and by the start of its golden or its inputs. Its one device is the NPU.
Sighting SightingOfCase(const std::string& path, const std::string& npu_dump) {
  constexpr size_t kBytesSampled = 4096;
  const Directory folder(path);
  Sighting sighting{static_cast<uint64_t>(npu_dump.empty() ? 0 : ModificationTime(npu_dump)), npu_dump.empty() ? 0 : 1};
  const Status listed = folder.List([&](std::string_view name, bool /*is_folder*/) {
    const std::string_view stem = TensorStem(name);
    if (stem == "npu_out") sighting.devices = 1;
    if (stem.ends_with("_out")) sighting.execution += ModificationTime(folder.PathOf(name));
    if (name != kCaseFileName && stem != "cpu_out" && stem != "q" && stem != "inputs") return;
    sighting.likeness.kernels += StableHash(ReadFileStart(folder, name, kBytesSampled).value_or(""));
  });
  sighting.likeness.sizes = sighting.likeness.kernels;
  return listed ? sighting : Sighting{.devices = 1};  // comparing it will say what is wrong
}

std::string TitleOf(CasePart part) {
  constexpr std::array<const char*, 4> kTitles = {"CPU-NPU", "CPU-GPU", "GPU-NPU", "CPU-NPU LSE"};
  return kTitles.at(static_cast<size_t>(part));
}

class CaseSource : public Source {
 public:
  CaseSource(std::string path, const std::string& name, CaseOptions options)
      : Source(name), path_(std::move(path)), options_(std::move(options)) {
    findings.inputs.push_back({"case", path_});
    sighting = options_.parameters.empty() ? SightingOfCase(path_, options_.npu_dump)
                                           : Sighting{static_cast<uint64_t>(Now()), 1};
  }

  Plan Group() override { return {.items = 1}; }

  void DecodeAndPair(Item& item) override {
    PairedCase paired;
    try {
      paired = OpenAndPair();
    } catch (const std::bad_alloc&) {
      paired = PairedCase::Obstructed({ObstacleKind::kDamaged, path_ + ": out of memory"});
    }
    item.pairs = std::move(paired.pairs);
    parts_ = std::move(paired.parts);
    findings.warnings = std::move(paired.warnings);
  }

  void Compared(Item& item, const Rows& rows) override {
    const StageClock::Scope explaining(context->clock, Stage::kExplain);
    auto row = rows.begin();
    for (size_t i = 0; i < rows.size(); ++i, ++row) {
      const Pair& pair = item.pairs[i];
      JudgedPair judged{*row, pair.golden && pair.tested ? TitleOf(parts_[i]) : row->name};
      if (row->compared) {
        judged.tensors = {*pair.golden, *pair.tested};
        judged.rule = &item.comparisons[i]->ruling.rule;
      }
      if (parts_[i] == CasePart::kCpuNpu || parts_[i] == CasePart::kCpuGpu) TryToLocate(judged, parts_[i]);
      if (context->Selects(row->name)) Report(judged, parts_[i]);
    }
    item.bytes_read = folder_ ? folder_->BytesRead() : 0;
  }

  void Describe(Tracing& /*tracing*/, std::span<const HeldRow> held) override {
    for (const HeldRow& each : held) {
      const Row row = each.Unpack();
      if (row.informational || row.waived.empty()) continue;
      (row.name == kAttentionRowName ? findings.case_report.attention : findings.case_report.lse).waived = true;
    }
  }

  std::optional<TensorPair> Reload(const Row& row) override {
    const auto found = wrong_pairs_.find(row.name);
    return found == wrong_pairs_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  PairedCase OpenAndPair() {
    if (!options_.parameters.empty()) {
      if (auto failure = ProduceCase(path_, options_.parameters, *options_.backends))
        return PairedCase::Obstructed(*failure);
    }
    Result<CaseFolder> folder =
        CaseFolder::Open(path_, {.dtype = options_.dtype, .layout_q = options_.layout}, context->io);
    if (!folder) return PairedCase::Obstructed({ObstacleKind::kDamaged, folder.error().message});
    folder_ = std::move(*folder);
    if (!options_.gpu_dump.empty()) folder_->Replace("gpu_out", options_.gpu_dump);
    if (!options_.npu_dump.empty()) folder_->Replace("npu_out", options_.npu_dump);
    return PairCase(*folder_, findings.name, options_, context->clock);
  }

  // The verdict stands even if there is no room for its pictures.
  void TryToLocate(const JudgedPair& pair, CasePart part) try { Locate(pair, part); } catch (const std::bad_alloc&) {
    findings.warnings.push_back(path_ + ": out of memory for its heat maps");
  }

  // Says and draws where the errors of a pair lie.
  void Locate(const JudgedPair& pair, CasePart part) {
    const bool fails = pair.row.verdict == Verdict::kFail && !pair.row.informational;
    if (!pair.tensors || pair.tensors->tested.view.Count() == 0 || (!fails && options_.viz_dir.empty())) return;
    const Result<FailureMap> by_layout = MapByLayout(*folder_, *pair.tensors, *pair.rule);
    std::vector<Tensor> copies;
    std::optional<FailureMap> flat;
    const FailureMap& map = by_layout ? *by_layout : flat.emplace(MapAsOnePanel(*pair.tensors, *pair.rule, copies));
    const Shape& shape = pair.tensors->tested.view.shape;
    const HeatMaps maps(map, fmt::format("{} {} {}", findings.name, pair.title, ShapeText(shape)),
                        pair.rule->test.rtol);
    if (!options_.viz_dir.empty()) WritePictures(maps, part == CasePart::kCpuGpu ? "_gpu" : "");
    if (!fails) return;
    findings.pictures.push_back({fmt::format("{}: relative error in the worst heads", pair.title), maps.Overview()});
    if (std::string where = by_layout ? WorstPlaceText(map) : ""; !where.empty())
      findings.notes.push_back(std::move(where));
    if (!options_.fail_analysis) return;
    const CaseParameters& parameters = folder_->Parameters();
    findings.case_report.analysis = FailureText(findings.name, shape, LayoutOfOutput(parameters, shape),
                                                by_layout ? "" : by_layout.error().message, map, parameters.seqused_kv);
  }

  void WritePictures(const HeatMaps& maps, const std::string& suffix) {
    const std::string name = findings.name == "." ? BaseName(CanonicalPath(path_)) : findings.name;
    try {
      maps.WriteFiles(JoinPath(options_.viz_dir, name + suffix));
    } catch (const std::system_error& error) {
      findings.warnings.emplace_back(error.what());
    }
  }

  void Report(const JudgedPair& pair, CasePart part) {
    const Row& row = pair.row;
    CaseReport& report = findings.case_report;
    if (options_.on_its_own && (options_.verbose_diff || (!row.informational && row.verdict == Verdict::kFail))) {
      report.details += PairText(findings.name, pair, options_.verbose_diff);
    }
    if (row.informational) return;
    if (pair.tensors && row.IsWrong())
      wrong_pairs_[row.name] = {pair.tensors->golden, pair.tensors->tested, *pair.rule};
    (part == CasePart::kLse ? report.lse : report.attention) = BriefOf(pair);
  }

  std::string path_;
  CaseOptions options_;
  std::optional<CaseFolder> folder_;
  std::vector<CasePart> parts_;
  std::map<std::string, TensorPair> wrong_pairs_;  // kept because a computed golden is in no file
};

}  // namespace

bool IsCaseFolder(const std::vector<std::string>& file_names) {
  const auto has = [&](std::string_view stem) {
    return std::any_of(file_names.begin(), file_names.end(),
                       [&](const std::string& name) { return name.starts_with(stem) && TensorStem(name) == stem; });
  };
  return has("cpu_out") || has("gpu_out") || has("npu_out") || (has("q") && has("k") && has("v")) ||
         (has("inputs") && has("golden") && std::ranges::count(file_names, "inputs.pt") > 0);
}

std::unique_ptr<Source> MakeCaseSource(std::string path, const std::string& name, CaseOptions options) {
  return std::make_unique<CaseSource>(std::move(path), name, std::move(options));
}

}  // namespace dumpdiff
