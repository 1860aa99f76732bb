// The table of docs/causes.md is what the first test prints.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "planted_faults.h"

namespace dumpdiff::testing {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr int kScenesOfEachFault = 30;
#else
constexpr int kScenesOfEachFault = 400;
#endif
constexpr int kSoundScenes = 50 * kScenesOfEachFault;
// With fewer wrong elements, several ideas fit exactly.
constexpr int64_t kLeastChanged = 24;

std::string RuleOf(uint64_t seed) { return seed % 2 == 1 ? "pypto" : "allclose"; }

bool IsScattered(Symptom symptom) { return symptom == Symptom::kSparse || symptom == Symptom::kNonFinite; }

bool IsFair(const FaultRecipe& recipe, const Scene& scene, Symptom said) {
  return said == recipe.symptom || std::ranges::count(recipe.also_true, said) > 0 ||
         (scene.data == Data::kConstant && said == Symptom::kFill);
}

// At least 95% of what the fault changed, and at most a quarter more than the region that it was planted in.
bool FitsRegion(const Scene::Outcome& outcome, const Scene& scene) {
  const Region& where = outcome.diagnosis.where;
  const auto covered = std::ranges::count_if(
      outcome.changed, [&](int64_t index) { return Holds(where, CoordinatesOf(index, scene.shape)); });
  return 100 * covered >= 95 * std::ssize(outcome.changed) && 4 * VolumeOf(where) <= 5 * VolumeOf(scene.region);
}

struct Tally {
  int named = 0;
  int unknown = 0;
  int silent = 0;
  int misnamed = 0;
  int misplaced = 0;
};

Tally TallyOf(const FaultRecipe& recipe, uint64_t seed, int scenes, int64_t size) {
  Tally tally;
  for (; scenes > 0; ++seed) {
    Scene scene(seed, size);
    if (!recipe.plant(scene)) continue;
    const Scene::Outcome outcome = scene.Judge(RuleOf(seed));
    if (std::ssize(outcome.changed) < (IsScattered(recipe.symptom) ? 1 : kLeastChanged)) continue;
    --scenes;
    const Symptom said = outcome.diagnosis.symptom;
    int& count = IsFair(recipe, scene, said) ? tally.named
                 : said == Symptom::kNone    ? tally.silent
                 : said == Symptom::kUnknown ? tally.unknown
                                             : tally.misnamed;
    ++count;
    EXPECT_NE(&count, &tally.misnamed) << "seed " << seed << ", " << scene.Description() << ": " << NameOf(said) << ": "
                                       << outcome.diagnosis.detail;
    if (said != Symptom::kNone && !IsScattered(recipe.symptom) && !FitsRegion(outcome, scene)) ++tally.misplaced;
  }
  return tally;
}

class GeneratedFault : public ::testing::TestWithParam<size_t> {
 protected:
  const FaultRecipe& recipe_ = FaultRecipes()[GetParam()];
  uint64_t first_seed_ = 100000 * (GetParam() + 1);
};

INSTANTIATE_TEST_SUITE_P(Symptoms, GeneratedFault, ::testing::Range<size_t>(0, FaultRecipes().size()),
                         [](const auto& each) { return std::string(NameOf(FaultRecipes()[each.param].symptom)); });

TEST_P(GeneratedFault, IsNamedOrUnknownButNeverMisnamed) {
  const Tally tally = TallyOf(recipe_, first_seed_, kScenesOfEachFault, 1);
  fmt::print("| `{}` | {} | {} | {} | {} | {} |\n", NameOf(recipe_.symptom), tally.named, tally.unknown, tally.silent,
             tally.misnamed, tally.misplaced);
  EXPECT_GE(tally.named, 0.9 * kScenesOfEachFault - 3);
  EXPECT_LE(tally.silent, 0.01 * kScenesOfEachFault + 1);
  EXPECT_LE(tally.misplaced, 0.05 * kScenesOfEachFault + 1);
}

TEST_P(GeneratedFault, IsNamedInTensorsThatAreSampled) {
  constexpr int kScenes = 10;
  EXPECT_GE(TallyOf(recipe_, first_seed_ + 50000, kScenes, 24).named, kScenes - 2);
}

TEST(GeneratedSoundKernels, AreNoSuspectsAndHaveNoSymptomButNoise) {
  for (uint64_t seed = 0; seed < kSoundScenes; ++seed) {
    const Scene scene(seed);
    const Scene::Outcome outcome = scene.Judge(RuleOf(seed));
    if (!outcome.passes && scene.data == Data::kInteger) continue;
    // A rounded factor leaves a bias, which `noise` denies.
    const Symptom said = outcome.diagnosis.symptom;
    EXPECT_TRUE(outcome.passes ? said == Symptom::kNone : said == Symptom::kNoise || said == Symptom::kUnknown)
        << "seed " << seed << ", " << scene.Description() << ": " << outcome.diagnosis.detail;
  }
}

}  // namespace
}  // namespace dumpdiff::testing
