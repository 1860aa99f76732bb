#include "pipeline/sources/files/paired_sides.h"

#include <fmt/ranges.h>

#include "formats/tensor_files/text_tensor.h"
#include "formats/text/strings.h"
#include "pipeline/judge/ranks.h"
#include "pipeline/sources/files/call_alignment.h"
#include "pipeline/sources/files/map_advice.h"

namespace dumpdiff {
namespace {

constexpr std::array<const char*, 3> kDiffSideNames = {"golden", "tested", "benchmark"};

// A raw file has no shape of its own to disagree with.
void LendShapes(LoadedPair& loaded) {
  for (std::vector<SurveyedLoad>& side : loaded.sides) {
    for (const std::vector<SurveyedLoad>& other : loaded.sides) {
      if (side.size() != 1 || !side[0].lacks_shape || other.size() != 1 || other[0].lacks_shape) continue;
      const TensorView& view = side[0].tensor.view;
      if (view.Count() != other[0].tensor.view.Count()) continue;
      side[0].tensor = Tensor::In(side[0].tensor.storage, view.data, view.type, other[0].tensor.view.shape);
      side[0].note = "raw data read in the shape of the other side";
      break;
    }
  }
}

// A text is rounded to the finest float type that another side states. Against a benchmark, a golden's further digits
// are the point of it.
void LendTypes(LoadedPair& loaded) {
  std::optional<ElementType> finest;
  for (const std::vector<SurveyedLoad>& side : loaded.sides) {
    if (side.empty() || side[0].tensor.numbers == Numbers::kDecimal || !IsFloat(side[0].tensor.view.type)) continue;
    if (!finest || EpsilonOf(side[0].tensor.view.type) < EpsilonOf(*finest)) finest = side[0].tensor.view.type;
  }
  if (!finest || finest == ElementType::kFloat64) return;
  for (std::vector<SurveyedLoad>& side : loaded.sides) {
    const bool is_reference = &side == &loaded.sides[kGoldenSide] && !loaded.sides[kBenchmarkSide].empty();
    for (SurveyedLoad& load : side) {
      if (load.tensor.numbers != Numbers::kDecimal) continue;
      load.tensor = RoundedText(load.tensor, is_reference ? ElementType::kFloat32 : *finest);
      if (load.tensor.numbers != Numbers::kDecimal) load.precision.reset();
    }
  }
}

void AddDamage(DiffSide side, const std::string& words, LoadedPair& loaded) {
  if (!loaded.obstacle || loaded.obstacle->kind != ObstacleKind::kDamaged) loaded.obstacle = {ObstacleKind::kDamaged};
  std::string& all = loaded.obstacle->words;
  if (!all.ends_with(words)) all += fmt::format("{}{} {}", all.empty() ? "" : "; ", kDiffSideNames[side], words);
}

}  // namespace

uint64_t LoadedPair::Bytes() const {
  uint64_t bytes = 0;
  for (const std::vector<SurveyedLoad>& side : sides) {
    for (const SurveyedLoad& load : side) bytes += load.bytes;
  }
  return bytes;
}

std::vector<std::string> LoadedPair::Notes() const {
  std::vector<std::string> notes;
  for (size_t side = 0; side < sides.size(); ++side) {
    if (!sides[side].empty() && !sides[side][0].note.empty())
      notes.push_back(fmt::format("{}: {}", kDiffSideNames[side], sides[side][0].note));
  }
  return notes;
}

Result<PairedSides> PairedSides::Open(const FilesRequest& request, Findings& findings) {
  Result<std::vector<Survey>> found = SurveyRoots(request.roots, request.read, request.out);
  if (!found) return Forward(found);
  std::vector<Survey>& surveys = *found;
  for (const Survey& survey : surveys) {
    if (survey.tensors.empty() && &survey != &surveys[kTestedSide])
      return Fail("{}: it holds no tensor files", survey.root);
  }
  PairedSides paired;
  paired.level_ = request.level;
  findings.notes = AlignCalls(surveys[kGoldenSide], surveys[kTestedSide]);
  paired.ranks_[kTestedSide] = GroupRanks(surveys[kGoldenSide], surveys[kTestedSide]);
  if (!paired.ranks_[kTestedSide]) paired.ranks_[kGoldenSide] = GroupRanks(surveys[kTestedSide], surveys[kGoldenSide]);
  findings.warnings = ApplyNameMaps(request.maps, surveys);
  for (Survey& survey : surveys) {
    findings.inputs.push_back({kDiffSideNames[paired.Sides()],
                               survey.left_out_of_stems.empty() ? survey.root : request.roots[paired.Sides()]});
    findings.warnings.insert(findings.warnings.end(), survey.warnings.begin(), survey.warnings.end());
    paired.loaders_.emplace_back(std::move(survey), request.read);
  }
  paired.PairAll();
  if (std::string advice = request.maps.empty() ? paired.AdviceOnMaps() : ""; !advice.empty())
    findings.notes.push_back(std::move(advice));
  return paired;
}

std::shared_ptr<const RecordedItem> PairedSides::ItemOf(DiffSide side, std::optional<uint32_t> tensor) const {
  return tensor ? SurveyOf(side).ItemOf(SurveyOf(side).tensors[*tensor]) : nullptr;
}

void PairedSides::PairAll() {
  const Survey& golden = SurveyOf(kGoldenSide);
  pairs_ = PairSurveys(golden, SurveyOf(kTestedSide));
  // A scalar argument gets a row only if it differs. One side may leave out what it has by default.
  std::erase_if(pairs_, [&](const Pairing& pair) {
    const RecordedPair items{ItemOf(kGoldenSide, pair.golden), ItemOf(kTestedSide, pair.tested)};
    if (items.golden && items.tested) return AreAlikeScalars(items);
    return (items.golden && items.golden->scalar) || (items.tested && items.tested->scalar);
  });
  if (Sides() <= kBenchmarkSide) return;
  benchmarks_.resize(golden.tensors.size());
  for (const Pairing& pair : PairSurveys(golden, SurveyOf(kBenchmarkSide))) {
    const std::shared_ptr<const RecordedItem> item = ItemOf(kBenchmarkSide, pair.tested);
    if (pair.golden && (!item || item->has_file)) benchmarks_[*pair.golden] = pair.tested;
  }
}

std::string PairedSides::AdviceOnMaps() const {
  constexpr size_t kMostShapesChecked = 256;
  std::vector<uint32_t> goldens;
  std::vector<uint32_t> testeds;
  for (const Pairing& pair : pairs_) {
    if (!pair.golden || !pair.tested) pair.golden ? goldens.push_back(*pair.golden) : testeds.push_back(*pair.tested);
  }
  if (goldens.empty() || goldens.size() != testeds.size()) return "";
  std::ranges::sort(testeds);
  std::vector<Renaming> wanted;
  for (const SurveyedTensor& tensor : SurveyOf(kTestedSide).tensors) wanted.push_back({tensor.name, tensor.name});
  for (size_t i = 0; i < goldens.size(); ++i)
    wanted[testeds[i]].golden = SurveyOf(kGoldenSide).tensors[goldens[i]].name;
  const std::vector<std::string> maps = MapsFor(wanted);
  for (size_t i = 0; i < goldens.size() && !maps.empty(); i += goldens.size() / kMostShapesChecked + 1) {
    const Result<SurveyedLoad> golden = loaders_[kGoldenSide].Load(goldens[i]);
    const Result<SurveyedLoad> tested = loaders_[kTestedSide].Load(testeds[i]);
    if (!golden || !tested || golden->tensor.view.shape != tested->tensor.view.shape) return "";
  }
  std::string advice = maps.empty() ? "" : "The unpaired tensors have the same shapes in the same order. To pair them:";
  for (const std::string& map : maps) advice += (map.starts_with('-') ? " --map=" : " --map ") + ShellQuoted(map);
  return advice;
}

const std::string& PairedSides::NameOf(size_t item) const {
  const Pairing& pair = pairs_[item];
  return SurveyOf(pair.golden ? kGoldenSide : kTestedSide).tensors[pair.golden.value_or(pair.tested.value_or(0))].name;
}

bool PairedSides::IsUnreadable(size_t item) const {
  const auto has_problem = [&](DiffSide side, std::optional<uint32_t> tensor) {
    return tensor && !SurveyOf(side).files[SurveyOf(side).tensors[*tensor].file].problem.empty();
  };
  return has_problem(kGoldenSide, pairs_[item].golden) || has_problem(kTestedSide, pairs_[item].tested);
}

std::vector<Pair> PairedSides::Troubles() const {
  std::vector<Pair> troubles;
  for (const DiffSide side : {kGoldenSide, kTestedSide}) {
    if (!ranks_[side] || ranks_[side]->absent.empty()) continue;
    const std::string words = fmt::format("{} {}: missing or unreadable: rank{}", kDiffSideNames[side],
                                          SurveyOf(side).root, fmt::join(ranks_[side]->absent, ", rank"));
    troubles.push_back(Pair::OfRun("ranks", {ObstacleKind::kDamaged, words}, "|ranks"));
  }
  return troubles;
}

void PairedSides::LoadSide(DiffSide side, uint32_t tensor, LoadedPair& loaded) const {
  const auto add = [&](const SurveyedTensor& place) {
    Result<SurveyedLoad> load = loaders_[side].Load(place);
    load ? loaded.sides[side].push_back(std::move(*load)) : AddDamage(side, load.error().message, loaded);
  };
  const std::optional<RankGroups>& groups = ranks_[side];
  if (!groups || groups->members[tensor].empty()) return add(SurveyOf(side).tensors[tensor]);
  if (!groups->absent.empty()) return void(loaded.obstacle = {ObstacleKind::kNoFile, "a rank is missing"});
  for (const uint64_t rank : groups->ranks) {
    const auto member = groups->members[tensor].find(rank);
    member != groups->members[tensor].end() ? add(member->second)
                                            : AddDamage(side, fmt::format("rank{} lacks this tensor", rank), loaded);
  }
}

LoadedPair PairedSides::Load(size_t item) const {
  const Pairing& pair = pairs_[item];
  const RecordedPair items{ItemOf(kGoldenSide, pair.golden), ItemOf(kTestedSide, pair.tested)};
  LoadedPair loaded;
  const auto is_unsaved = [](const auto& recorded) { return recorded && !recorded->has_file; };
  const bool has_ranks =
      std::ranges::any_of(ranks_, [](const auto& groups) { return groups && groups->ranks.size() > 1; });
  if (items.golden && items.golden->is_uninitialised) {
    loaded.obstacle = {ObstacleKind::kUninitialised, "the call leaves memory as it finds it", true};
  } else if (IsUnreadable(item) || (!is_unsaved(items.golden) && !is_unsaved(items.tested))) {
    if (pair.golden) LoadSide(kGoldenSide, *pair.golden, loaded);
    if (pair.tested) LoadSide(kTestedSide, *pair.tested, loaded);
    if (pair.golden && pair.tested && !benchmarks_.empty() && benchmarks_[*pair.golden])
      LoadSide(kBenchmarkSide, *benchmarks_[*pair.golden], loaded);
    LendShapes(loaded);
    LendTypes(loaded);
  } else if (!pair.golden || !pair.tested) {
    loaded.obstacle = pair.golden ? Obstacle{ObstacleKind::kMissing, "the golden has no tested tensor"} : OnlyTested();
  } else if (items.golden && items.tested && !has_ranks) {
    loaded.described = std::make_shared<RecordedPair>(items);
  } else {
    loaded.obstacle = {ObstacleKind::kNoValues, "statistics can only be compared with those of one other process"};
  }
  return loaded;
}

Pair PairedSides::PairOf(size_t item, const LoadedPair& loaded) const {
  Pair pair = Pair::Obstructed(NameOf(item), loaded.obstacle.value_or(OnlyTested()));
  pair.described = loaded.described;
  if (loaded.obstacle || loaded.described) return pair;
  const auto& [golden, tested, benchmark] = loaded.sides;
  if (!golden.empty()) pair.golden = golden.front().tensor;
  if (!tested.empty()) pair.tested = tested.front().tensor;
  pair.manner = {.level = level_, .advises = benchmark.empty()};
  if (golden.empty() || tested.empty()) return pair;
  if (!benchmarks_.empty())
    pair.benchmark = benchmark.empty() ? tl::unexpected(Obstacle()) : Side(benchmark.front().tensor);
  if (golden.front().precision || tested.front().precision) {
    pair.manner.precision = CoarserOf(golden.front().precision.value_or(pair.golden->view.type),
                                      tested.front().precision.value_or(pair.tested->view.type));
  }
  for (const DiffSide side : {kGoldenSide, kTestedSide}) {
    if (loaded.sides[side].size() == 1) continue;
    std::vector<RankTensor> ranks;
    for (const SurveyedLoad& load : loaded.sides[side])
      ranks.push_back({fmt::format("rank{}", ranks_[side]->ranks[ranks.size()]), load.tensor});
    AssembleRanks(ranks, side == kGoldenSide, pair);
  }
  return pair;
}

}  // namespace dumpdiff
