#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "diffing.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Tensor RecordedMatrix(const std::vector<double>& values, int64_t columns = 32,
                      ElementType type = ElementType::kFloat32) {
  return MakeTensor(type, {std::ssize(values) / columns, columns}, values);
}

// A block of two modules, and a head. The tested side's tensors are multiplied by `factors`, in order.
class TwoRecordings : public ::testing::Test {
 protected:
  Invocation DiffWith(const std::vector<double>& factors, const std::vector<std::string>& flags = {}) {
    std::vector<std::pair<std::string, Tensor>> golden;
    std::vector<std::pair<std::string, Tensor>> tested;
    for (size_t i = 0; i < names_.size(); ++i) {
      const std::vector<double> values = NormalValues(1024, i);
      golden.emplace_back(names_[i], RecordedMatrix(values));
      tested.emplace_back(prefix_ + names_[i],
                          RecordedMatrix(Mapped(values, [&](double x) { return x * factors[i]; })));
    }
    WriteTensors(dir_ / "g", golden);
    WriteTensors(dir_ / "t", tested);
    return Diff(dir_, flags);
  }

  static std::vector<std::string> OperationsOf(const Invocation& run) {
    std::vector<std::string> operations;
    for (const auto& cause : nlohmann::json::parse(run.Summary("/causes"))) operations.push_back(cause["operation"]);
    return operations;
  }

  TempDir dir_;
  std::string prefix_;
  std::vector<std::string> names_ = {"z.input.0",         "z.up.input.0", "z.up.output.0", "z.output.input.0",
                                     "z.output.output.0", "z.output.0",   "head.input.0",  "head.output.0"};
};

TEST_F(TwoRecordings, UnderEveryRuleTheInnermostCallWithRightInputsIsTheOrigin) {
  for (const char* rule : {"allclose", "growth"}) {
    const Invocation run = DiffWith({1, 1, 1, 1, 2, 2, 2, 2}, {"--rule", rule});
    EXPECT_THAT(OperationsOf(run), ElementsAre("z.output"));
    EXPECT_EQ(run.Results().Only("role", "origin")["name"], "z.output.output.0");
    EXPECT_EQ(run.Results().Where("role", "inherited").size(), 3);
    EXPECT_EQ(run.Summary("/causes/0/symptom"), "scaled");
    EXPECT_FALSE(run.Mismatches().Where("name", "z.output.output.0").empty());
    EXPECT_EQ(
        DiffWith({1, 1, 1, 1, 2, 2, 2, 2}, {"--rule", rule, "--only", "head.o*"}).Results().Only("name", "*")["role"],
        "inherited");
  }
}

TEST_F(TwoRecordings, AnInputThatNoOutputExplainsAroseBetweenModules) {
  const Invocation run = DiffWith({1, 1, 1, 2, 2, 2, 2, 2});
  EXPECT_THAT(OperationsOf(run), ElementsAre("z"));
  EXPECT_THAT(run.out, HasSubstr("between z.up and z.output"));
  EXPECT_THAT(run.out, HasSubstr("--rule growth finds one jump, in z"));
}

TEST_F(TwoRecordings, AFarLargerSecondFaultIsACauseOfItsOwnAndCausesAreInOrder) {
  EXPECT_THAT(OperationsOf(DiffWith({1, 1, 1.05, 1.05, 1.05, 1.05, 1.05, 3}, {"--rule", "growth"})),
              ElementsAre("z.up", "head"));
}

TEST_F(TwoRecordings, ABenchmarkWithTheSameErrorExcusesIt) {
  DiffWith({1, 1, 1.1, 1.1, 1.1, 1.1, 1.1, 1.1});
  std::filesystem::rename(dir_ / "t", dir_ / "b");
  EXPECT_THAT(OperationsOf(DiffWith({1, 1, 1.1, 1.1, 1.1, 1.1, 1.1, 2}, {"--rule", "growth", "--benchmark", "b"})),
              ElementsAre("head"));
}

TEST_F(TwoRecordings, ThatDoNotLineUpGetAMessage) {
  const Invocation other_inputs = DiffWith(std::vector<double>(8, -1), {"--rule", "growth"});
  EXPECT_THAT(other_inputs.err, HasSubstr("they had other inputs"));
  EXPECT_EQ(OperationsOf(other_inputs).size(), 1);
  prefix_ = "model.";
  EXPECT_THAT(DiffWith(std::vector<double>(8, 1)).err, HasSubstr("only 0 names pair"));
  prefix_ = "";
  std::filesystem::rename(dir_ / "g", dir_ / "in_order");
  std::rotate(names_.begin(), names_.begin() + 6, names_.end());
  DiffWith(std::vector<double>(8, 1));
  EXPECT_THAT(Dumpdiff(dir_, {"diff", "in_order", "t"}).err, HasSubstr("do not line up in order"));
  std::ranges::sort(names_);
  const Invocation sorted = DiffWith(std::vector<double>(8, 1), {"--rule", "growth"});
  EXPECT_EQ(sorted.status, 2);
  EXPECT_THAT(sorted.err, HasSubstr("the order of recording is lost"));
}

TEST(PublicModels, CorrectPortsPassAndEachFaultIsOneCauseAtItsModule) {
  const std::string archive = PublicFixturePath("models.tar.xz");
  if (archive.empty()) GTEST_SKIP() << "DUMPDIFF_PUBLIC_FIXTURES is not set";
  const TempDir dir;
  ASSERT_EQ(RunProgram({"tar", "xf", archive}, dir.Path()).status, 0);
  for (const std::string model : {"models/llama/", "models/resnet/"}) {
    const auto truth = nlohmann::json::parse(ReadWholeFile(dir / (model + "truth.json")));
    for (const auto& [port, module] : truth.items()) {
      const Invocation run = Dumpdiff(dir, {"diff", model + "reference.pt", model + port + ".pt", "--rule", "growth"});
      const auto causes = nlohmann::json::parse(run.Summary("/causes"));
      EXPECT_EQ(run.status, module.is_null() ? 0 : 1) << port;
      EXPECT_EQ(causes.size() == 1 ? causes[0]["operation"] : nlohmann::json(), module) << port;
    }
  }
}

class Ranks : public ::testing::Test {
 protected:
  CsvRow RowWith(const std::vector<Tensor>& ranks, const std::string& pattern = "t/rank{}/x.npy") {
    std::filesystem::remove_all(dir_ / "t");
    WriteTensors(dir_ / "g", {{"x", whole_}});
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      const std::string path = dir_ / fmt::format(fmt::runtime(pattern), rank);
      CreateFolder(ParentPath(path));
      path.ends_with(".npy") ? void(WriteNpy(path, ranks[rank].view)) : WriteTensors(path, {{"x", ranks[rank]}});
    }
    return Diff(dir_).Results().Only("name", "x");
  }

  Tensor Columns(int64_t first, int64_t count) const { return whole_.Slice({{0, first}, {8, count}}); }
  Tensor Scaled(double factor) const {
    return RecordedMatrix(Mapped(values_, [=](double x) { return factor * x; }));
  }

  TempDir dir_;
  std::vector<double> values_ = NormalValues(256, 1);
  Tensor whole_ = RecordedMatrix(values_);
};

TEST_F(Ranks, UnevenSlicesAreJoinedAndTheWrongOneIsNamed) {
  EXPECT_EQ(RowWith({Columns(0, 11), Columns(11, 0), Columns(11, 21)})["reason"],
            "slices of 3 ranks, joined along axis 1");
  const CsvRow row = RowWith({Columns(0, 11), Columns(0, 10), Columns(21, 11)}, "t/port.rank{}.safetensors");
  EXPECT_THAT(row.at("reason"), ::testing::EndsWith("wrong on rank1"));
  EXPECT_EQ(row.at("where"), "[:, 11:21]");
  EXPECT_EQ(Dumpdiff(dir_, {"diff", "t", "g"}).Results().Only("verdict", "FAIL")["where"], "[:, 11:21]");
}

TEST_F(Ranks, EveryCopyMustPassEvenIfAnotherHasTheLargerError) {
  EXPECT_EQ(RowWith({whole_, whole_})["reason"], "a copy on each of 2 ranks");
  std::vector<double> one_wrong = values_;
  *std::ranges::min_element(one_wrong, {}, [](double x) { return std::abs(x); }) += 1.5e-5;
  const CsvRow row = RowWith({Scaled(1 + 1.1e-6), RecordedMatrix(one_wrong), whole_});
  EXPECT_EQ(row.at("verdict"), "FAIL");
  EXPECT_THAT(row.at("reason"), ::testing::EndsWith("wrong on rank1"));
}

TEST_F(Ranks, PartialSumsAreAddedUp) {
  const std::vector<double> first = NormalValues(256, 2, 0.7);
  const auto second_times = [&](double factor) {
    std::vector<double> second = values_;
    for (size_t i = 0; i < second.size(); ++i) second[i] = factor * (values_[i] - first[i]);
    return RecordedMatrix(second);
  };
  EXPECT_EQ(RowWith({RecordedMatrix(first), second_times(1)})["reason"], "partial sums of 2 ranks, added up");
  EXPECT_THAT(RowWith({RecordedMatrix(first), second_times(1.1)})["reason"], ::testing::EndsWith("wrong on rank1"));
}

TEST_F(Ranks, AMisfitFailsAndAMissingRankIsAnError) {
  const CsvRow row = RowWith({Columns(0, 10), Columns(10, 10), Columns(20, 10)});
  EXPECT_EQ(row.at("verdict"), "FAIL");
  EXPECT_THAT(row.at("reason"), HasSubstr("the whole is [8,32], rank0 has float32 [8,10]"));
  RowWith({whole_, whole_, whole_});
  std::filesystem::remove_all(dir_ / "t/rank1");
  EXPECT_THAT(Diff(dir_).Results().Only("verdict", "ERROR")["reason"], HasSubstr("rank1"));
  dir_.Write("t/rank1/y.npy", Floats({1}));
  EXPECT_THAT(Diff(dir_).Results().Only("name", "x")["reason"], HasSubstr("rank1 lacks this tensor"));
}

nlohmann::ordered_json Described(double size) {
  return {
      {"type", "torch.Tensor"}, {"dtype", "torch.float32"}, {"shape", {4}}, {"Max", size}, {"Min", -size}, {"Mean", 0},
      {"Norm", 2 * size}};
}

// Each relu halves the size before it. The one at `extra` is called twice.
void WriteStatistics(const TempDir& dir, const std::string& folder, int extra, int dim = 1) {
  nlohmann::ordered_json calls;
  int number = 0;
  for (int layer = 0; layer < 5; ++layer) {
    for (int again = 0; again <= (layer == extra ? 1 : 0); ++again) {
      calls[fmt::format("Functional.relu.{}.forward", number++)] = {
          {"input_args", {Described(64 >> (layer + again)), {{"type", "int"}, {"value", layer == 4 ? dim : 1}}}},
          {"output", nlohmann::ordered_json::array({Described(32 >> layer)})}};
    }
  }
  calls[fmt::format("Functional.relu.{}.backward", number - 1)] = {
      {"input", nlohmann::ordered_json::array({Described(7)})}};
  dir.Write(folder + "/dump.json", nlohmann::ordered_json{{"task", "statistics"}, {"data", calls}}.dump());
}

TEST(MsprobeStatistics, AnExtraCallMispairsNoOtherAndAnArgumentGetsARowOnlyIfItDiffers) {
  const TempDir dir;
  WriteStatistics(dir, "g", -1);
  WriteStatistics(dir, "t", 1);
  const Invocation run = Diff(dir);
  EXPECT_EQ(std::tuple(run.status, run.Count("pass"), run.Count("skip")), std::tuple(0, 11, 2));
  EXPECT_EQ(Dumpdiff(dir, {"diff", "t", "g"}).Results().Where("name", "Functional.relu.2.*").size(),
            Dumpdiff(dir, {"diff", "t", "g"}).Count("fail"));
  WriteStatistics(dir, "t", -1, 2);
  EXPECT_EQ(Diff(dir).Results().Only("verdict", "FAIL")["reason"], "the argument is 2, not 1");
}

TEST(MsprobeStatistics, OfARealGpuRunEqualThemselvesAndNotTheNextStep) {
  const std::string run = PublicFixturePath("public-tensors/gpu-statistics");
  if (run.empty()) GTEST_SKIP() << "DUMPDIFF_PUBLIC_FIXTURES is not set";
  const TempDir dir;
  EXPECT_EQ(Dumpdiff(dir, {"diff", run, run, "--strict"}).status, 0);
  const Invocation steps = Dumpdiff(dir, {"diff", run + "/step0", run + "/step1"});
  EXPECT_THAT(steps.err, HasSubstr("they had other inputs"));
  EXPECT_THAT(steps.Summary("/causes/0/source/0"), ::testing::EndsWith("/precision_sample.py:32"));
  EXPECT_EQ(steps.Count("skip"), 0);
}

}  // namespace
}  // namespace dumpdiff::testing
