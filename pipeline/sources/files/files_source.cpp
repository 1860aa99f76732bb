#include "pipeline/sources/files/files_source.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "formats/io/file_stamp.h"
#include "pipeline/sources/files/survey.h"
#include "pipeline/sources/files/survey_loader.h"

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
  explicit FilesSource(FilesRequest request) : request_(std::move(request)) {}

  Status List() override {
    const StageClock::Scope listing(context->clock, Stage::kList);
    request_.read.io = context->io;
    Result<std::vector<Survey>> surveys = SurveyRoots(request_.roots, request_.read, request_.out);
    if (!surveys) return Forward(surveys);
    for (const Survey& survey : *surveys) {
      if (survey.tensors.empty() && &survey != &(*surveys)[kTestedSide])
        return Fail("{}: it holds no tensor files", survey.root);
    }
    findings.warnings = ApplyNameMaps(request_.maps, *surveys);
    for (Survey& survey : *surveys) {
      findings.inputs.push_back({kDiffSideNames[loaders_.size()], survey.root});
      findings.warnings.insert(findings.warnings.end(), survey.warnings.begin(), survey.warnings.end());
      loaders_.emplace_back(std::move(survey), request_.read);
    }
    return {};
  }

  Plan Group() override {
    const StageClock::Scope listing(context->clock, Stage::kList);
    const Survey& golden = loaders_[kGoldenSide].Surveyed();
    pairs_ = PairSurveys(golden, loaders_[kTestedSide].Surveyed());
    if (loaders_.size() > kBenchmarkSide) {
      benchmarks_.resize(golden.tensors.size());
      for (const Pairing& pair : PairSurveys(golden, loaders_[kBenchmarkSide].Surveyed())) {
        if (pair.golden) benchmarks_[*pair.golden] = pair.tested;
      }
    }
    sighting.execution = NewestOfSome(loaders_[kTestedSide].Surveyed());
    return {pairs_.size(), loaders_.size() * TypicalTensorBytes(golden)};
  }

  // Nothing is traced, so what --only leaves out need not be read.
  void Map(Item& item) override {
    if (context->Selects(NameOfItem(item.number)) || IsUnreadable(pairs_[item.number])) item.mapped = Load(item.number);
  }

  void DecodeAndPair(Item& item) override {
    if (!item.mapped.has_value()) return;
    const auto& loaded = std::any_cast<LoadedSides&>(item.mapped);
    const auto& [golden, tested, benchmark] = loaded.sides;
    Pair& pair =
        item.pairs.emplace_back(Pair::Obstructed(NameOfItem(item.number), {ObstacleKind::kDamaged, loaded.problem}));
    if (!loaded.problem.empty()) return;
    pair.golden = golden ? Side(golden->tensor) : tl::unexpected(OnlyTested());
    if (tested) pair.tested = tested->tensor;
    if (golden && tested && !benchmarks_.empty())
      pair.benchmark = benchmark ? Side(benchmark->tensor) : tl::unexpected(Obstacle());
    pair.manner = {.level = request_.level, .advises = !benchmark};
  }

  void Compared(Item& item, const Rows& rows) override {
    if (rows.empty()) return;
    const auto& loaded = std::any_cast<LoadedSides&>(item.mapped);
    for (size_t side = 0; side < loaded.sides.size(); ++side) {
      const std::optional<SurveyedLoad>& load = loaded.sides[side];
      if (load) item.bytes_read += load->bytes;
      if (load && !load->note.empty()) CountNote(fmt::format("{}: {}", kDiffSideNames[side], load->note));
    }
    if (const std::optional<Side>& benchmark = item.pairs.front().benchmark; benchmark && !*benchmark)
      CountNote("benchmark: missing, so judged two-way");
  }

  std::optional<std::vector<size_t>> KinOf(size_t item) const override { return NeighboursOf(item, 3, pairs_.size()); }

  Review Conclude(std::span<const HeldRow> held) override {
    for (const auto& [note, count] : notes_)
      findings.notes.push_back(count == 1 ? note : fmt::format("{} ({} tensors)", note, count));
    const auto first = std::ranges::find(held, Verdict::kFail, &HeldRow::verdict);
    if (first != held.end() && loaders_[kGoldenSide].Surveyed().in_recording_order) {
      findings.notes.push_back("First difference in recording order: " + first->Unpack().name);
    }
    return {};
  }

 private:
  const std::string& NameOfItem(size_t item) const {
    const Pairing& pair = pairs_[item];
    return loaders_[pair.golden ? kGoldenSide : kTestedSide]
        .Surveyed()
        .tensors[pair.golden.value_or(pair.tested.value_or(0))]
        .name;
  }

  static int64_t NewestOfSome(const Survey& survey) {
    constexpr size_t kFilesLookedAt = 32;
    int64_t newest = 0;
    for (size_t i = 0; i < survey.files.size(); i += survey.files.size() / kFilesLookedAt + 1) {
      newest = std::max(newest, ModificationTime(survey.PathOf(survey.files[i])));
    }
    return newest;
  }

  // A file or folder that cannot be read may hold tensors of any name.
  bool IsUnreadable(const Pairing& pair) const {
    const auto has_problem = [&](DiffSide side, std::optional<uint32_t> tensor) {
      const Survey& survey = loaders_[side].Surveyed();
      return tensor && !survey.files[survey.tensors[*tensor].file].problem.empty();
    };
    return has_problem(kGoldenSide, pair.golden) || has_problem(kTestedSide, pair.tested);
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

  void CountNote(const std::string& note) {
    const std::scoped_lock lock(mutex_);
    ++notes_[note];
  }

  FilesRequest request_;
  std::deque<SurveyLoader> loaders_;  // by side
  std::vector<Pairing> pairs_;
  std::vector<std::optional<uint32_t>> benchmarks_;  // by golden
  std::mutex mutex_;
  std::map<std::string, int64_t> notes_;
};

}  // namespace

std::unique_ptr<Source> MakeFilesSource(FilesRequest request) {
  return std::make_unique<FilesSource>(std::move(request));
}

}  // namespace dumpdiff
