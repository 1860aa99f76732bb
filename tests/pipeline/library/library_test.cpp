#include <dumpdiff/gtest.h>

#include <cmath>
#include <filesystem>
#include <thread>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/tensor_file.h"
#include "tests/support/program.h"

namespace dumpdiff::testing {

struct EarlierResult {
  bool passed;
  std::string reason, symptom, symptom_detail;
  int64_t total, warn, fail, nonfinite;
  std::optional<double> max_abs, mae, mre, rmse, cosine, needed_tolerance;
  std::vector<WrongElement> worst;
  std::string message;
};

EarlierResult EarlierCompare(const Buffer& golden, const Buffer& tested, const CompareOptions& options) asm(
    "_ZN8dumpdiff2v17CompareERKNS0_6BufferES3_RKNS0_14CompareOptionsE");

namespace {

using Floats = std::vector<float>;

TEST(CompareBuffers, GivesFiguresAndTheWorstElementsFirst) {
  const Floats golden = {1, 2, 3, 4, 5, 6};
  const Floats tested = {1, 2.5, 3, 4, 5, 8};
  const CompareResult result = Compare({golden, {2, 3}}, {tested, {2, 3}});
  EXPECT_FALSE(result.passed);
  EXPECT_EQ(result.total, 6);
  EXPECT_EQ(result.warn, 2);
  EXPECT_EQ(result.max_abs, 2);
  ASSERT_EQ(result.worst.size(), 2U);
  EXPECT_EQ(ShapeOf(result.worst[0].index), Shape({1, 2}));
  EXPECT_THAT(result.message, ::testing::HasSubstr("[1,2] golden 6, tested 8, error 2"));
  ASSERT_TRUE(result.needed_tolerance);
  EXPECT_TRUE(Compare(golden, tested, {.atol = result.needed_tolerance}).passed);
  EXPECT_EQ(Compare(golden, tested, {.worst = 1}).worst.size(), 1U);
}

TEST(CompareBuffers, SaysWhereAndWhetherItCouldHaveFailed) {
  const Floats golden = {1, 2, 3, 4, 5, 6, 7, 8};
  const CompareResult result = Compare({golden, {2, 4}}, {Floats{1, 2, 3, 4, 10, 12, 14, 16}, {2, 4}});
  EXPECT_EQ(result.symptom + " " + result.where, "scaled [1:2, :]");
  EXPECT_FALSE(Compare(golden, golden).weak);
  EXPECT_TRUE(Compare(golden, golden, {.atol = 9}).weak);
}

TEST(CompareBuffers, StillAnswersProgramsThatWereLinkedBeforeItSaidWhere) {
  const Floats golden = {1, 2};
  const EarlierResult result = EarlierCompare(golden, Floats{1, 5}, {});
  EXPECT_EQ(result.max_abs, 3);
  EXPECT_THAT(result.message, ::testing::HasSubstr("tested 5"));
}

TEST(CompareBuffers, TakesStridesAndNamedTypes) {
  const std::vector<uint16_t> by_columns = {0x3F80, 0x4040, 0x4000, 0x4080};  // 1, 3, 2, 4
  const Floats golden = {1, 2, 3, 4};
  EXPECT_TRUE(Compare({golden, {2, 2}}, {by_columns.data(), "bfloat16", {2, 2}, {1, 2}}).passed);
  EXPECT_FALSE(Compare({golden, {2, 2}}, {by_columns.data(), "bfloat16", {2, 2}}).passed);
}

TEST(CompareBuffers, FailsOnShapeNanAndTheLastBitOfAnInteger) {
  const Floats four(4);
  EXPECT_EQ(Compare({four, {2, 2}}, four).reason, "the shapes differ: golden [2,2], tested [4]");
  EXPECT_FALSE(Compare(Floats{NAN}, Floats{NAN}).passed);
  EXPECT_TRUE(Compare(Floats{NAN}, Floats{NAN}, {.equal_nan = true}).passed);
  EXPECT_TRUE(Compare(Floats{}, Floats{}).passed);
  const CompareResult integers = Compare(std::vector{int64_t{1} << 53}, std::vector{(int64_t{1} << 53) + 1});
  EXPECT_THAT(integers.message, ::testing::HasSubstr("tested 9007199254740993, error 1"));
}

TEST(CompareBuffers, RefusesImpossibleArguments) {
  const Floats one = {1};
  for (const Buffer& buffer : {Buffer(one.data(), "float31", {1}), Buffer(one.data(), {-1}),
                               Buffer(nullptr, "float32", {1}), Buffer(one.data(), "float32", {1}, {-1}),
                               Buffer(one.data(), "float32", {1}, {1, 1}), Buffer(one.data(), {1 << 30, 1 << 30})}) {
    EXPECT_THROW(Compare(one, buffer), std::invalid_argument);
  }
  for (const CompareOptions& options :
       {CompareOptions{"nearly"}, {.rtol = NAN}, {.atol = -1}, {.rule = "exact", .atol = 1}}) {
    EXPECT_THROW(Compare(one, one, options), std::invalid_argument);
  }
  EXPECT_THROW(Buffer(one, {2}), std::invalid_argument);
}

TEST(Matcher, MatchesAndExplains) {
  const ::testing::Matcher<const Floats&> matcher = IsCloseTo(Floats{1, 2});
  EXPECT_TRUE(matcher.Matches({1, std::nextafter(2.0F, 3.0F)}));
  ::testing::StringMatchResultListener listener;
  EXPECT_FALSE(matcher.MatchAndExplain({1, 2.5}, &listener));
  EXPECT_THAT(listener.str(), ::testing::HasSubstr("[1] golden 2, tested 2.5"));
  const std::vector<double> golden = {1, 2};
  EXPECT_THAT(Buffer(Floats{1, 2.5}, {2, 1}), IsCloseTo(Buffer(golden, {2, 1}), {.atol = 0.5}));
  EXPECT_THAT(Floats({1, 2}), ::testing::Not(IsCloseTo(Buffer(golden, {2, 1}))));
}

// "name=first value" for each tensor, in the order of the file.
std::vector<std::string> Recorded(const std::string& path) {
  std::vector<std::string> tensors;
  const TensorFile file = OpenTensorFile(path).value();
  for (const TensorEntry& entry : file.tensors) {
    const Tensor tensor = entry.load().value();
    tensors.push_back(fmt::format("{}={:.4g}", entry.name, DecodeElement(tensor.view.type, tensor.view.data)));
  }
  return tensors;
}

TEST(Recorder, CopiesAtOnceKeepsTheOrderAndEndsTheLastExecution) {
  const TempDir dir;
  {
    Recorder recorder(dir / "a/b");
    Floats values = {1};
    recorder.Record("z", values);
    values[0] = 2;
    recorder.Record("layer/\"a\"", values);
    EXPECT_THROW(recorder.Record("z", values), std::invalid_argument);
    EXPECT_THROW(recorder.Record("\xFF", values), std::invalid_argument);
    EXPECT_THAT(Recorded(recorder.EndExecution()), ::testing::ElementsAre("z=1", "layer/\"a\"=2"));
    EXPECT_THROW(recorder.EndExecution(), std::logic_error);
    recorder.Record("z", values);
  }
  EXPECT_THAT(Recorded(dir / "a/b/execution_1.safetensors"), ::testing::ElementsAre("z=2"));
  EXPECT_THROW(Recorder(dir / "a/b"), std::runtime_error);
}

TEST(Recorder, KeepsWhatItCouldNotWrite) {
  const TempDir dir;
  Recorder recorder(dir / "gone");
  recorder.Record("x", Floats{7});
  std::filesystem::remove(dir / "gone");
  EXPECT_THROW(recorder.EndExecution(), std::runtime_error);
  std::filesystem::create_directory(dir / "gone");
  EXPECT_THAT(Recorded(recorder.EndExecution()), ::testing::ElementsAre("x=7"));
}

TEST(Recorder, TakesTensorsFromManyThreads) {
  const TempDir dir;
  Recorder recorder(dir.Path());
  const auto record = [&](const char* prefix) {
    for (int i = 0; i < 500; ++i) recorder.Record(prefix + std::to_string(i), Floats{1});
  };
  std::thread other(record, "a");
  record("b");
  other.join();
  EXPECT_EQ(Recorded(recorder.EndExecution()).size(), 1000U);
}

TEST(CaptureReplayExample, ReplaysAreIdenticalAndTheUpdateOffsetsOnlyOut) {
  const TempDir dir;
  ASSERT_EQ(RunProgram({CAPTURE_REPLAY_PROGRAM, "."}, dir.Path()).status, 0);
  const auto file = [](int execution) { return fmt::format("execution_{}.safetensors", execution); };
  EXPECT_THAT(Recorded(dir / file(0)), ::testing::ElementsAre("tmp=3.2", "out=5.4"));
  EXPECT_THAT(Recorded(dir / file(1)), ::testing::ElementsAre("tmp=3.2", "out=7.6"));
  for (const int first : {0, 1}) {
    const Invocation replay = Dumpdiff(dir, {"diff", file(first), file(first + 2), "--rule", "exact"});
    EXPECT_EQ(replay.status, 0) << replay.err;
    EXPECT_EQ(replay.Count("pass"), 2);
  }
  std::vector<std::string> rows;
  const Invocation update = Dumpdiff(dir, {"diff", file(0), file(1), "--rule", "exact"});
  for (CsvRow& row : update.Results().rows) rows.push_back(row["name"] + " " + row["verdict"] + " " + row["symptom"]);
  EXPECT_THAT(rows, ::testing::ElementsAre("tmp PASS ", "out FAIL offset"));
}

TEST(Recorder, DiffKeepsTheOrderOfRecording) {
  const TempDir dir;
  for (const float value : {1.0F, 2.0F}) {
    Recorder recorder(dir / (value == 1 ? "golden" : "tested"));
    for (int execution = 0; execution < 11; ++execution) {
      recorder.Record("z", Floats{value});
      recorder.Record("a", Floats{value});
      recorder.EndExecution();
    }
  }
  const CsvTable results = Dumpdiff(dir, {"diff", "golden", "tested"}).Results();
  ASSERT_EQ(results.rows.size(), 22U);
  for (size_t i = 0; i < 22; ++i) {
    EXPECT_THAT(results.rows[i].at("name"),
                ::testing::MatchesRegex(fmt::format("execution_{}[^0-9]*{}", i / 2, "za"[i % 2])));
  }
}

}  // namespace
}  // namespace dumpdiff::testing
