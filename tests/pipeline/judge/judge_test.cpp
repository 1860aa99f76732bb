#include "pipeline/judge/judge.h"

#include <gmock/gmock.h>

#include "pipeline/judge/piece_sum.h"
#include "pipeline/judge/rulebook.h"
#include "pipeline/output/columns.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

Tensor Vector(const Values& values) { return MakeTensor(ElementType::kFloat32, {std::ssize(values)}, values); }

Judgement Decided(const Pair& pair, std::string_view rules = "") {
  StageClock clock;
  const RuleChoice rule{"allclose"};
  const Judge judge({rule, ParseRules(rules, "r.toml", rule, std::chrono::year(2030) / 6 / 15).value()}, clock);
  HeldRow row(Row{pair.labels, judge.Decide(pair).judgement});
  judge.Waive({&row, 1}, {});
  return row.Unpack();
}

TEST(Judge, AFailureHasItsFiguresSymptomAndOffenders) {
  const Values golden = TileValues(1);
  const Judgement right = Decided({.golden = Vector(golden), .tested = Vector(golden)});
  EXPECT_EQ(right.verdict, Verdict::kPass);
  EXPECT_TRUE(right.compared);
  EXPECT_FALSE(right.IsWrong());
  const Judgement wrong = Decided({.golden = Vector(golden), .tested = Vector(Times(2, golden))});
  EXPECT_EQ(wrong.verdict, Verdict::kFail);
  EXPECT_EQ(wrong.figures->warn, 256);
  EXPECT_EQ(wrong.diagnosis.symptom, Symptom::kScaled);
  EXPECT_EQ(wrong.offenders.size(), JudgeOptions().offenders);
}

TEST(Judge, AnObstacleDecidesByItsKindAndNeverPasses) {
  using enum ObstacleKind;
  for (auto kind = static_cast<int>(kDamaged); kind <= static_cast<int>(kNoLse); ++kind) {
    const Obstacle obstacle{static_cast<ObstacleKind>(kind), "PASS ambiguous missing"};
    const Judgement judgement = Decided({.golden = Vector({1}), .tested = tl::unexpected(obstacle)});
    const bool fails = obstacle.kind == kMissing || obstacle.kind == kNotProduced;
    EXPECT_EQ(judgement.verdict, obstacle.kind == kDamaged ? Verdict::kError : fails ? Verdict::kFail : Verdict::kSkip);
    EXPECT_FALSE(judgement.compared);
    EXPECT_TRUE(judgement.verdict != Verdict::kSkip || !NameOf(obstacle.kind).empty()) << kind;
  }
}

TEST(Judge, ATensorWithoutAGoldenIsOnlyDescribed) {
  const Judgement judgement = Decided({.golden = tl::unexpected(OnlyTested()), .tested = Vector({1, 5})});
  EXPECT_EQ(judgement.verdict, Verdict::kSkip);
  EXPECT_EQ(judgement.figures->tested.max, 5);
  EXPECT_EQ(judgement.shape, Shape{2});
}

TEST(Judge, AWaiverCoversWrongValuesShapesAndAbsenceButNoDamage) {
  constexpr std::string_view kRules = "[[waiver]]\nname = 'a'\nreason = 'known'\nexpires = 2031-01-01";
  for (const Side& tested : {Side(Vector({3})), Side(Vector({1, 1})), Side(tl::unexpected(Obstacle()))}) {
    const Judgement judgement = Decided({{.name = "a"}, Vector({1}), tested}, kRules);
    EXPECT_EQ(judgement.verdict, Verdict::kFail);
    EXPECT_EQ(judgement.waived, "known");
    EXPECT_EQ(Decided({{.name = "b"}, Vector({1}), tested}, kRules).waived, "");
  }
  EXPECT_EQ(Decided(Pair::Obstructed("a", {ObstacleKind::kDamaged}), kRules).waived, "");
}

TEST(Judge, ABenchmarkExcusesAnErrorAsLargeAsItsOwn) {
  const Values golden = Mapped(TileValues(2), [](double value) { return value + 8; });
  const auto verdict = [&](double tested, double benchmark) {
    return Decided({{}, Vector(golden), Vector(Times(tested, golden)), Vector(Times(benchmark, golden))}).verdict;
  };
  EXPECT_EQ(verdict(1.01, 1.01), Verdict::kPass);
  EXPECT_EQ(verdict(1.01, 1.0001), Verdict::kFail);
}

TEST(HeldRow, GivesBackEveryCellAndOffender) {
  Pair pair{{.device = -3,
             .name = "a,\xFF",
             .task = TaskLabels{7, 8, -1, 2, UINT64_MAX, "output0", {0, 16}, "i=1", {{5, 9}}},
             .kernel = Kernel{UINT64_MAX, "ADD"},
             .key = "k"},
            MakeTensor(ElementType::kFloat64, {4}, {1e300, 0.1, -3, NAN}),
            MakeTensor(ElementType::kFloat64, {4}, {-1e300, 0.2, -3, 1})};
  pair.uncovered = 4;
  StageClock clock;
  const Row row{pair.labels, Judge({.rule = {"allclose"}}, clock).Decide(pair).judgement};
  const Row back = HeldRow(row).Unpack();
  EXPECT_EQ(ResultLines("run", {back}), ResultLines("run", {row}));
  EXPECT_THAT(MismatchLines("run", back), ::testing::AllOf(MismatchLines("run", row), ::testing::HasSubstr("2e+300")));
}

TEST(Judge, ASumOfPiecesIsJudgedLikeTheWholeTensor) {
  const Values golden = TileValues(3);
  Values tested = golden;
  for (size_t i = 200; i < tested.size(); ++i) tested[i] *= 3;
  const Pair whole{.golden = Vector(golden), .tested = Vector(tested)};
  StageClock clock;
  const Judge judge({.rule = {"allclose"}}, clock);
  PieceSum sum{ElementType::kFloat32, ElementType::kFloat32};
  for (const int64_t start : {128, 0}) {
    const Box box{{start}, {128}};
    const Decision piece = judge.Compare(whole.golden->Slice(box), whole.tested->Slice(box),
                                         judge.RulingFor(whole, sum.golden_type, sum.tested_type), {});
    AddToSum(SumOfPiece({0, box}, box.offset, {256}, piece.comparison->statistics, piece.judgement), 20, sum);
  }
  const Judgement summed = judge.Decide({.sum = std::make_shared<PieceSum>(sum)}).judgement;
  const Judgement direct = judge.Decide(whole).judgement;
  EXPECT_EQ(summed.verdict, Verdict::kFail);
  EXPECT_EQ(summed.reason, direct.reason);
  EXPECT_EQ(summed.first_offender, 200);
  EXPECT_EQ(summed.figures->max_abs, direct.figures->max_abs);
}

}  // namespace
}  // namespace dumpdiff::testing
