#include <gmock/gmock.h>

#include <filesystem>

#include "diffing.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Tensor Matrix(const Values& values, ElementType type = ElementType::kFloat32) {
  return MakeTensor(type, {16, 16}, values);
}

Values WithZeroRow(Values values, int64_t row) {
  std::fill_n(values.begin() + 16 * row, 16, 0);
  return values;
}

class Repeats : public ::testing::Test {
 protected:
  void Save(const std::string& execution, const std::vector<std::pair<std::string, Tensor>>& tensors) {
    WriteTensors(dir_ / (execution + ".safetensors"), tensors);
    arguments_.push_back(execution + ".safetensors");
  }
  Invocation Run() const { return Dumpdiff(dir_, arguments_); }

  TempDir dir_;
  std::vector<std::string> arguments_ = {"repeats"};
  Values usual_ = TileValues(1);
};

TEST_F(Repeats, NamesTheExecutionThatStandsApartEvenIfItIsTheFirst) {
  Save("a", {{"y", Matrix(WithZeroRow(usual_, 5))}});
  for (const char* name : {"b", "c"}) Save(name, {{"y", Matrix(usual_)}});
  const Invocation run = Run();
  CsvRow row = run.Results().Only("name", "y");
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(row["symptom"], "zeroed");
  EXPECT_EQ(row["where"], "[5:6, :]");
  EXPECT_EQ(row["reason"], "1 of 3 executions stands apart from the majority: a.safetensors");
}

TEST_F(Repeats, TwoMakeNoMajority) {
  Save("a", {{"y", Matrix(usual_)}});
  Save("b", {{"y", Matrix(WithZeroRow(usual_, 5))}});
  EXPECT_THAT(Run().Results().Only("verdict", "FAIL")["reason"], HasSubstr("two make no majority"));
}

TEST_F(Repeats, SharedNanPassesButOneStepOfAnIntegerDoesNot) {
  Values masked = usual_;
  masked[3] = NAN;
  Values counts(256, 1000);
  for (const char* name : {"a", "b", "c"}) {
    counts[9] += *name == 'c' ? 1 : 0;
    Save(name, {{"counts", Matrix(counts, ElementType::kInt32)}, {"masked", Matrix(masked)}});
  }
  EXPECT_THAT(Verdicts(Run()), ElementsAre("PASS masked", "FAIL counts"));
}

TEST_F(Repeats, ATensorThatOneLacksOrHasInAnotherShapeFails) {
  Save("a", {{"x", Matrix(usual_)}, {"y", Matrix(usual_)}});
  Save("b", {{"y", MakeTensor(ElementType::kFloat32, {256}, usual_)}, {"z", Matrix(usual_)}});
  const CsvTable results = Run().Results();
  EXPECT_EQ(results.Where("verdict", "FAIL").size(), 3U);
  EXPECT_EQ(results.Only("name", "x")["reason"], "missing in b.safetensors");
  EXPECT_THAT(results.Only("name", "y")["reason"], HasSubstr("types or shapes differ"));
}

TEST_F(Repeats, NeverPassesOnOneExecution) {
  Save("a", {{"y", Matrix(usual_)}});
  EXPECT_THAT(Run().err, HasSubstr("at least two"));
  EXPECT_THAT(Dumpdiff(dir_, {"repeats", "a.safetensors", "./a.safetensors"}).err, HasSubstr("is named twice"));
  Save("b", {{"y", Matrix(usual_)}});
  EXPECT_EQ(Run().status, 0);
  std::filesystem::resize_file(dir_ / "b.safetensors", 200);
  const Invocation cut = Run();
  EXPECT_EQ(cut.status, 2);
  EXPECT_THAT(cut.out + cut.err, HasSubstr("b.safetensors"));
}

TEST_F(Repeats, NamesTheFirstUnstableModuleOfARecording) {
  for (const char* name : {"a", "b", "c"}) {
    const Tensor middle = Matrix(*name == 'b' ? WithZeroRow(TileValues(2), 1) : TileValues(2));
    const Tensor last = Matrix(TileValues(*name == 'b' ? 4 : 3));
    Save(name, {{"stem.input.0", Matrix(usual_)},
                {"stem.output.0", middle},
                {"head.input.0", middle},
                {"head.output.0", last}});
  }
  const Invocation run = Run();
  EXPECT_THAT(run.out, HasSubstr("First unstable although its inputs were stable: stem\n"));
  EXPECT_EQ(run.Count("fail"), 3);
}

TEST_F(Repeats, NamesTheFirstUnstableTaskOfRunsWithoutGoldens) {
  WriteDemo(dir_, "a");
  WriteDemo(dir_, "b", {"--night", "1"});
  WriteDemo(dir_, "c", {"--night", "2", "--fault", "fill:matmul0:1:2"});
  ASSERT_EQ(Shell(dir_, "rm -r [abc]/verify").status, 0);
  EXPECT_EQ(Dumpdiff(dir_, {"repeats", "a", "b"}).status, 0);
  const Invocation run = Dumpdiff(dir_, {"repeats", "a", "b", "c"});
  CsvRow origin = run.Results().Only("role", "origin");
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(origin["symptom"], "fill");
  EXPECT_EQ(origin["where"], "[:, 12:16]");
  EXPECT_THAT(origin["reason"], HasSubstr("majority: c"));
  EXPECT_THAT(run.out, HasSubstr("network.py:4"));
}

TEST_F(Repeats, AWideTensorMayInheritTheRoundingOfANarrowOne) {
  for (const ElementType input : {ElementType::kFloat16, ElementType::kBFloat16, ElementType::kFloat32}) {
    std::array<TestRun, 2> runs;
    for (uint64_t run = 0; run < runs.size(); ++run) {
      Values sums = NormalValues(256, 7 + run, 1e-3);
      std::ranges::transform(sums, usual_, sums.begin(), std::plus());
      runs[run].Task(1, {Tile(10, usual_, {}, 0, 16, input)}, {Tile(11, usual_, sums, 0, 16, ElementType::kFloat32)});
      runs[run].Verify();
    }
    EXPECT_EQ(Dumpdiff(dir_, {"repeats", runs[0].dir / "run", runs[1].dir / "run"}).status,
              input == ElementType::kFloat32 ? 1 : 0);
  }
}

}  // namespace
}  // namespace dumpdiff::testing
