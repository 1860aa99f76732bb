#include "pipeline/diff/diff_source.h"

#include <algorithm>
#include <deque>
#include <map>
#include <stdexcept>

#include "pipeline/diff/pair_verdict.h"
#include "pipeline/diff/pairing.h"
#include "pipeline/diff/run_diff_source.h"
#include "pipeline/diff/survey_loader.h"

namespace dumpdiff {
namespace {

enum DiffSide : uint8_t { kGoldenSide, kTestedSide, kBenchmarkSide };
constexpr std::array<const char*, 3> kDiffSideNames = {"golden", "tested", "benchmark"};

struct LoadedSides {
  std::array<std::optional<SurveyedLoad>, 3> sides;
  std::string problem;
};

// A raw file has no shape of its own to disagree with.
void LendShapes(LoadedSides& loaded) {
  for (std::optional<SurveyedLoad>& side : loaded.sides) {
    for (const std::optional<SurveyedLoad>& other : loaded.sides) {
      if (!side || !side->lacks_shape || !other || other->lacks_shape) continue;
      const TensorView& view = side->tensor.view;
      if (view.Count() != other->tensor.view.Count()) continue;
      side->tensor = Tensor::In(side->tensor.storage, view.data, view.type, other->tensor.view.shape);
      side->note = "raw data read in the shape of the other side";
      break;
    }
  }
}

class FilesSource : public Source {
 public:
  explicit FilesSource(DiffRequest request) : request_(std::move(request)) {}

  std::string Name() const override { return "."; }

  Result<Plan> Prepare(const Judge& judge, RunSummary& summary) override {
    const StageClock::Scope listing(judge.Clock(), Stage::kList);
    request_.read.io = judge.Options().io;
    std::vector<std::string> roots = {request_.golden, request_.tested};
    if (!request_.benchmark.empty()) roots.push_back(request_.benchmark);
    Result<std::vector<Survey>> surveys = SurveyRoots(roots, request_.read, request_.out);
    if (!surveys) return Forward(surveys);
    const Survey& golden = surveys->front();
    for (const Survey& survey : *surveys) {
      if (survey.tensors.empty() && &survey != &(*surveys)[kTestedSide])
        return Fail("{}: it holds no tensor files", survey.root);
    }
    summary.warnings = ApplyNameMaps(request_.maps, *surveys);
    pairs_ = PairSurveys(golden, (*surveys)[kTestedSide]);
    if (roots.size() > kBenchmarkSide) {
      benchmarks_.resize(golden.tensors.size());
      for (const Pairing& pair : PairSurveys(golden, surveys->back())) {
        if (pair.golden) benchmarks_[*pair.golden] = pair.tested;
      }
    }
    const Plan plan{pairs_.size(), roots.size() * TypicalTensorBytes(golden)};
    for (Survey& survey : *surveys) {
      summary.inputs.push_back({kDiffSideNames[loaders_.size()], survey.root});
      summary.warnings.insert(summary.warnings.end(), survey.warnings.begin(), survey.warnings.end());
      loaders_.emplace_back(std::move(survey), request_.read);
    }
    return plan;
  }

  uint64_t Compare(size_t item, const Judge& judge, std::vector<Row>& rows) override {
    const Pairing& pair = pairs_[item];
    const Survey& survey = loaders_[pair.golden ? kGoldenSide : kTestedSide].Surveyed();
    const std::string& name = survey.tensors[pair.golden.value_or(pair.tested.value_or(0))].name;
    if (!judge.Selects(name)) return 0;
    Row& row = rows.emplace_back(Row{.name = name, .key = name});
    const LoadedSides loaded = Load(item);
    loaded.problem.empty() ? Decide(loaded, judge, row) : row.SetError(loaded.problem);
    uint64_t bytes = 0;
    for (size_t side = 0; side < loaded.sides.size(); ++side) {
      const std::optional<SurveyedLoad>& load = loaded.sides[side];
      if (load) bytes += load->bytes;
      if (load && !load->note.empty()) CountNote(fmt::format("{}: {}", kDiffSideNames[side], load->note));
    }
    return bytes;
  }

  void Finish(const Judge& /*judge*/, std::vector<Row>& held, RunSummary& summary) override {
    for (const auto& [note, count] : notes_) {
      summary.notes.push_back(count == 1 ? note : fmt::format("{} ({} tensors)", note, count));
    }
    const auto first =
        std::find_if(held.begin(), held.end(), [](const Row& row) { return row.verdict == Verdict::kFail; });
    if (first != held.end() && loaders_[kGoldenSide].Surveyed().in_recording_order) {
      summary.notes.push_back("First difference in recording order: " + first->name);
    }
  }

  std::optional<TensorPair> Reload(const Row& row, const Judge& /*judge*/) override {
    const LoadedSides loaded = Load(row.item);
    const auto& [golden, tested, benchmark] = loaded.sides;
    if (!golden || !tested || golden->tensor.view.shape != tested->tensor.view.shape) return std::nullopt;
    return TensorPair{golden->tensor, tested->tensor};
  }

 private:
  static uint64_t TypicalTensorBytes(const Survey& survey) {
    const SurveyedFile& file = survey.files[survey.tensors[survey.tensors.size() / 2].file];
    return Directory().SizeOf(survey.PathOf(file)).value_or(0) / std::max<size_t>(file.names.size(), 1);
  }

  LoadedSides Load(size_t item) const {
    const Pairing& pair = pairs_[item];
    const std::array<std::optional<uint32_t>, 3> tensors = {
        pair.golden, pair.tested,
        pair.golden && pair.tested && !benchmarks_.empty() ? benchmarks_[*pair.golden] : std::nullopt};
    LoadedSides loaded;
    for (size_t side = 0; side < tensors.size(); ++side) {
      const std::optional<uint32_t> tensor = tensors[side];
      if (!tensor) continue;
      Result<SurveyedLoad> load = loaders_[side].Load(*tensor);
      if (load) {
        loaded.sides[side] = std::move(*load);
      } else if (!loaded.problem.ends_with(load.error().message)) {
        loaded.problem +=
            fmt::format("{}{} {}", loaded.problem.empty() ? "" : "; ", kDiffSideNames[side], load.error().message);
      }
    }
    LendShapes(loaded);
    return loaded;
  }

  void Decide(const LoadedSides& loaded, const Judge& judge, Row& row) const {
    const auto& [golden, tested, benchmark] = loaded.sides;
    const Subject subject{.name = row.name};
    if (golden && tested && benchmark) {
      std::optional<ThreeWayResult> result =
          JudgeThreeWay(golden->tensor, benchmark->tensor, tested->tensor, request_.three_way, judge, row);
      if (result && request_.log != nullptr) request_.log->Add(Name(), row.name, std::move(*result));
    } else if (golden && tested) {
      JudgeAnyPair(golden->tensor, tested->tensor, subject, judge, row);
      if (benchmarks_.empty()) return;
      row.reason += fmt::format("{}{}", row.reason.empty() ? "" : "; ", "no benchmark tensor, so judged two-way");
      CountNote("benchmark: missing, so judged two-way");
    } else if (golden) {
      JudgeLoneGolden(golden->tensor, subject, judge, row);
    } else if (tested) {
      JudgeLoneTested(tested->tensor, judge, row);
    }
  }

  void CountNote(const std::string& note) const {
    const std::scoped_lock lock(mutex_);
    ++notes_[note];
  }

  DiffRequest request_;
  std::deque<SurveyLoader> loaders_;  // by side
  std::vector<Pairing> pairs_;
  std::vector<std::optional<uint32_t>> benchmarks_;  // by golden
  mutable std::mutex mutex_;
  mutable std::map<std::string, int64_t> notes_;
};

}  // namespace

std::unique_ptr<Source> MakeDiffSource(DiffRequest request) {
  std::unique_ptr<Source> runs = MakeRunDiffSource(request.golden, request.tested);
  if (!runs) return std::make_unique<FilesSource>(std::move(request));
  if (!request.benchmark.empty() || !request.maps.empty()) {
    throw std::runtime_error(
        "two PyPTO runs are paired by what each tensor is, and take neither --map nor --benchmark");
  }
  return runs;
}

}  // namespace dumpdiff
