#include <gmock/gmock.h>
#include <png.h>

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "formats/io/directory.h"
#include "formats/tensor_files/tensor_writer.h"
#include "pipeline/engine/flow.h"
#include "pipeline/output/report_digest.h"
#include "pipeline/sources/attention/case_source.h"
#include "tests/support/test_run.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kRecorded = "dump_output/test_cases.base/";

class Cases : public ::testing::Test {
 protected:
  Invocation Run(std::vector<std::string> arguments = {}) {
    arguments.insert(arguments.begin(), "cases");
    return Dumpdiff(folder_, arguments);
  }

  static CsvRow RowOf(const Invocation& run, const std::string& case_name, const std::string& name = "attn") {
    return CsvTable{{}, run.Results().Where("run", "*" + case_name)}.Only("name", name);
  }

  void WriteText(const std::string& file, const std::string& shape, const std::vector<double>& values) {
    std::string text = fmt::format("# shape: {}  total: {}\n", shape, values.size());
    for (const double value : values) text += fmt::format("{:.8f}\n", value);
    folder_.Write("dump_output/" + file + ".txt", text);
  }

  nlohmann::json UnpackRecorded() {
    folder_.Unpack("attention.tar.gz");
    return nlohmann::json::parse(ReadWholeFile(folder_ / "expected/results.json"));
  }

  TempDir folder_;
};

TEST_F(Cases, TwoWayAgreesWithTheHarnessButFailsAllNan) {
  const nlohmann::json expected = UnpackRecorded();
  for (const std::string revision : {"v1", "v2"}) {
    const Invocation run = revision == "v1" ? Run() : Run({"--rule", "fa-v2"});
    EXPECT_EQ(run.status, 1);
    EXPECT_EQ(run.Count("pass") + run.Count("fail"), 8);
    EXPECT_EQ(RowOf(run, "fp16_all_nan").at("verdict"), "FAIL");
    for (const auto& item : expected.items()) {
      if (item.key() == "fp16_all_nan") continue;
      SCOPED_TRACE(item.key() + revision);
      const nlohmann::json& recorded = item.value().at("two_way_" + revision);
      const CsvRow row = RowOf(run, item.key());
      EXPECT_EQ(row.at("verdict"), recorded.at("passed").get<bool>() ? "PASS" : "FAIL");
      EXPECT_EQ(row.at("warn"), recorded.at("fail_cnt").dump());
      EXPECT_EQ(row.at("total"), recorded.at("total").dump());
      EXPECT_NEAR(std::stod(row.at("max_abs")), recorded.at("max_abs").get<double>(), 1e-8);
      EXPECT_NEAR(std::stod(row.at("mae")), recorded.at("mean_abs").get<double>(), 1e-7);
      EXPECT_EQ(RowOf(run, item.key(), "attn:cpu-gpu").at("informational"), "1");
    }
  }
}

TEST_F(Cases, ThreeWayAgreesWithTheHarnessInEveryFigure) {
  const nlohmann::json expected = UnpackRecorded();
  const Invocation run = Run({"--compare_mode"});
  const nlohmann::json items = nlohmann::json::parse(run.Summary("/three_way"));
  ASSERT_EQ(items.size(), 8);
  for (const nlohmann::json& item : items) {
    const std::string name = BaseName(item.at("run").get<std::string>());
    const nlohmann::json& recorded = expected.at(name).at("three_way");
    EXPECT_EQ(item.at("status"), recorded.at("status")) << name;
    EXPECT_EQ(item.at("reason"), recorded.at("reason")) << name;
    EXPECT_EQ(RowOf(run, name).at("verdict"), recorded.at("status") == "Failed" ? "FAIL" : "PASS");
    for (const auto& [ours, theirs] : {std::pair("tested", "actual"), {"benchmark", "bench"}}) {
      for (const auto& figure : recorded.at(theirs).items()) {
        const nlohmann::json& got = item.at(ours).at(figure.key());
        if (got == figure.value()) continue;
        const auto value = figure.value().get<double>();
        EXPECT_NEAR(got.get<double>(), value, 1e-5 * std::abs(value)) << name << ' ' << ours << ' ' << figure.key();
      }
    }
  }
  EXPECT_EQ(RowOf(Run({"--level", "L2"}), "fp16_all_nan").at("rule"), "L2");
}

TEST_F(Cases, AllNanFailsUnderEveryRule) {
  UnpackRecorded();
  for (const std::string& rule : RuleNames())
    EXPECT_EQ(Run({"--case_id", "fp16_all_nan", "--rule", rule}).status, 1) << rule;
  for (const std::string& level : LevelNames())
    EXPECT_EQ(Run({"--case_id", "fp16_all_nan", "--level", level}).status, 1);
}

TEST_F(Cases, TheComputedGoldenIsPyTorchsToFloat32Rounding) {
  const nlohmann::json expected = UnpackRecorded();
  for (const auto& item : expected.items()) {
    const std::string place = folder_ / (kRecorded + item.key());
    std::filesystem::remove(place + "/npu_out.txt");
    if (item.key().starts_with("bf16")) std::filesystem::remove(place + "/cpu_out.txt");
    std::filesystem::copy(folder_ / ("expected/" + item.key() + ".exact_out.npy"), place + "/npu_out.npy");
    std::filesystem::copy(folder_ / ("expected/" + item.key() + ".exact_lse.npy"), place + "/npu_lse.npy");
  }
  std::vector<std::string> half_a_step = {"--rule", "allclose", "--rtol", "6e-8", "--atol", "1e-12"};
  // Where cpu_out is saved it is used, and it is rounded to float16.
  EXPECT_EQ(Run(half_a_step).Count("fail"), 6);
  half_a_step.emplace_back("--recompute-golden");
  const Invocation run = Run(half_a_step);
  EXPECT_EQ(run.Count("pass"), 16) << run.out;
  EXPECT_EQ(run.status, 0);
}

TEST_F(Cases, TheAnalysisIsTrueToTheLayout) {
  UnpackRecorded();
  const Invocation run = Run({"--case_id", "fp16_one_head_bsnd", "--fail_analysis"});
  const std::string saved = ReadWholeFile(folder_ / "dumpdiff-out/fail_analysis.txt");
  EXPECT_THAT(run.out, HasSubstr(saved));
  EXPECT_THAT(saved, HasSubstr("1 of 6 heads have failures; the worst is batch 1, head 2 (100.0%"));
  EXPECT_THAT(saved, HasSubstr("Worst row of batch 1, head 2, position 0: whole row wrong"));
  EXPECT_THAT(saved, ContainsRegex("By batch\n[^\n]*\n +1 +128 +384 +33.33% +0.598145 +0.183975\n +0 +0 +384"));
  EXPECT_THAT(FindFiles(folder_ / "dump_output", "fail_analysis*"), ::testing::IsEmpty());
  Run();
  EXPECT_FALSE(PathExists(folder_ / "dumpdiff-out/fail_analysis.txt"));
}

TEST_F(Cases, JoinedAndPackedLayoutsAreTakenApart) {
  std::vector<double> values(2 * 3 * 4 * 2, 1);
  const auto add = [&](const std::string& name, const std::string& shape, const std::string& parameters) {
    values[21] = 1;
    WriteText(name + "/cpu_out", shape, values);
    values[21] = 2;
    WriteText(name + "/npu_out", shape, values);
    folder_.Write("dump_output/" + name + "/case.json", parameters);
    return Run({"--case_id", name, "--fail_analysis"}).out;
  };
  EXPECT_THAT(add("bsh", "2x3x8", R"({"layout_q": "BSH", "N1": 4})"), HasSubstr("batch 0, head 2, position 2:"));
  EXPECT_THAT(add("sbh", "2x3x8", R"({"layout_out": ["SBH"], "D": 2})"), HasSubstr("batch 2, head 2, position 0:"));
  const std::string packed =
      add("tnd", "6x4x2", R"({"layout_q": "TND", "cu_seqlens_q": [0, 1, 6], "seqused_kv": [7]})");
  EXPECT_THAT(packed, HasSubstr("batch 1, head 2, position 1:"));
  EXPECT_THAT(packed, ContainsRegex("0 +7 +0.00%\n +1 +N/A +2.50%  elevated"));
  EXPECT_THAT(add("headless", "2x3x8", R"({"layout_q": "BSH"})"), HasSubstr("No more can be said: BSH needs N1"));
}

TEST_F(Cases, HeatMapsShowTheWorstPanelFirst) {
  std::vector<double> values(20 * 300, 1);
  WriteText("group/late/cpu_out", "1x20x300x1", values);
  WriteText("group/late/gpu_out", "1x20x300x1", values);
  values.back() = NAN;
  WriteText("group/late/npu_out", "1x20x300x1", values);
  Run({"--visualize", "--viz_dir", "maps"});
  EXPECT_EQ(FindFiles(folder_ / "maps/group", "late_*.png").size(), 6);
  png_image image{.version = PNG_IMAGE_VERSION};
  ASSERT_NE(png_image_begin_read_from_file(&image, (folder_ / "maps/group/late_heatmap_p1.png").c_str()), 0);
  image.format = PNG_FORMAT_RGB;
  std::vector<std::array<uint8_t, 3>> pixels(image.width * image.height);
  ASSERT_NE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr), 0);
  const auto violets_in_column = [&](size_t x) {
    int count = 0;
    for (size_t y = 0; y < image.height / 2; ++y)
      count += pixels[y * image.width + x][2] > pixels[y * image.width + x][1];
    return count;
  };
  EXPECT_EQ(violets_in_column(image.width / 8), 1);
  EXPECT_EQ(violets_in_column(3 * image.width / 8), 0);
}

TEST_F(Cases, UnderAnotherJobACaseKeepsItsRuleAndGivesThePageAPicture) {
  UnpackRecorded();
  StageClock clock;
  const Judge judge({}, clock);
  ReportDigest digest(1);
  const RunSummary run =
      RunFlow(MakeCaseSource(folder_ / (kRecorded + "bf16_low_precision"), "case"), {judge, clock}, {{&digest}});
  EXPECT_THAT(run.groups.at("attn").example.reason, HasSubstr("83 of 1024"));
  EXPECT_THAT(run.pictures.at(0).png, ::testing::StartsWith("\x89PNG"));
  EXPECT_TRUE(IsCaseFolder({"notes.txt", "npu_out.safetensors"}));
  EXPECT_FALSE(IsCaseFolder({"q.txt", "k.txt", "npu_out.log"}));
}

TEST_F(Cases, ACauseCountsNoiseInTheCasesTypeAndItsCommandLooksAtThatCaseAlone) {
  UnpackRecorded();
  const Invocation run = Run({"--case_id", "bf16_low_precision,fp16_plain"});
  EXPECT_THAT(run.Summary("/causes/0/detail"), HasSubstr("about 1 ULP of bfloat16"));
  const Finished look = Shell(folder_, "\"$0\"" + run.Summary("/causes/0/command").substr(sizeof("dumpdiff") - 1));
  EXPECT_THAT(look.out, HasSubstr("FAIL: 0 pass, 1 fail"));
}

TEST_F(Cases, TheWorkedExampleFailsOnItsSmallValue) {
  WriteText("one/cpu_out", "6", {1, -2, 0.5, 0, 0.0005, 4});
  WriteText("one/gpu_out", "6", {1.0009765625, -2, 0.5, 0, 0.0005, 4.00390625});
  WriteText("one/npu_out", "6", {1.001953125, -2.00390625, 0.5, 0.001953125, 0.0005, 4});
  EXPECT_EQ(Run({"--compare_mode", "--dtype", "FP16"}).Summary("/three_way/0/reason"),
            " diff_big_ratio_max warning/ diff_big_ratio_avg warning/ err_small_num error/ diff_rmse warning/");
}

TEST_F(Cases, TheNpuNeverInheritsThePassOfTheGpu) {
  for (const std::string name : {"reshaped", "damaged", "gpu_only", "no_output"}) {
    WriteText(name + "/cpu_out", "2x2", {1, 2, 3, 4});
    if (name != "no_output") WriteText(name + "/gpu_out", "2x2", {1, 2, 3, 4});
  }
  WriteText("reshaped/npu_out", "4", {1, 2, 3, 4});
  WriteText("damaged/npu_out", "2x2", {1, 2, 3});
  WriteText("no_golden/npu_out", "1", {1});
  for (const std::string flag : {"--quiet", "--compare_mode"}) {
    const Invocation run = Run({flag});
    EXPECT_EQ(run.status, 2);
    EXPECT_EQ(RowOf(run, "reshaped").at("verdict"), "FAIL");
    EXPECT_THAT(RowOf(run, "damaged").at("reason"), HasSubstr("damaged/npu_out.txt: line"));
    EXPECT_EQ(RowOf(run, "no_output").at("verdict"), "FAIL");
    EXPECT_EQ(RowOf(run, "no_golden").at("verdict"), "SKIP");
    EXPECT_EQ(RowOf(run, "gpu_only").at("verdict"), "PASS");
    EXPECT_THAT(run.err, HasSubstr("gpu_only: there is no npu_out, so gpu_out decides"));
  }
}

TEST_F(Cases, AWrongLseFailsItsCaseAndALoadedOutputNeedsNone) {
  for (const std::string name : {"right", "wrong", "absent", "unwanted"}) {
    WriteText(name + "/cpu_out", "2", {1, 2});
    WriteText(name + "/cpu_lse", "2", {3, -HUGE_VAL});
    if (name != "absent") WriteText(name + "/npu_lse", "2", {3, name == "right" ? -HUGE_VAL : 0});
    folder_.Write("dump_output/" + name + "/case.json",
                  fmt::format(R"({{"return_softmax_lse": {}}})", name != "unwanted"));
  }
  WriteNpy(folder_ / "loaded.npy", MakeTensor(ElementType::kFloat16, {2}, {1, 2}).view);
  const Invocation run = Run({"--load_npu_dump", "loaded.npy", "--load_gpu_dump", "loaded.npy", "--compare_mode"});
  EXPECT_EQ(RowOf(run, "right", "lse").at("verdict"), "PASS");
  EXPECT_EQ(RowOf(run, "wrong", "lse").at("verdict"), "FAIL");
  EXPECT_EQ(RowOf(run, "absent", "lse").at("verdict"), "SKIP");
  EXPECT_EQ(RowOf(run, "wrong").at("rule"), "three-way");
  EXPECT_THAT(run.out, HasSubstr("3 passed, 1 failed, 4 total"));
}

TEST_F(Cases, WithoutParametersBFloat16IsToldFromItsValues) {
  UnpackRecorded();
  for (const std::string& file : FindFiles(folder_.Path(), "case.json")) std::filesystem::remove(file);
  const Invocation run = Run({"--rule", "fa-v2", "--layout", "BSND"});
  EXPECT_EQ(RowOf(run, "bf16_low_precision").at("verdict"), "PASS");
  EXPECT_EQ(RowOf(run, "fp16_plain").at("dtype"), "float16");
  EXPECT_THAT(run.out, HasSubstr("the worst is batch 1, head 2"));
  EXPECT_EQ(Run({"--rule", "fa-v2", "--dtype", "fp16", "--case_id", "bf16_low"}).status, 1);
}

TEST_F(Cases, RawFilesTakeTheirShapeFromTheParameters) {
  folder_.Write("dump_output/case.json", R"({"N1": 1, "S1": 1, "S2": 2, "D": 1, "Dtype": "bf16", "layout_q": "BSH"})");
  for (const auto& [stem, values] :
       std::map<std::string, std::vector<double>>{{"q", {0}}, {"k", {1, 2}}, {"v", {1, 5}}, {"npu_out", {3}}}) {
    const Tensor tensor = MakeTensor(ElementType::kBFloat16, {std::ssize(values)}, values);
    folder_.Write("dump_output/" + stem + ".bin", AsText(tensor.view.Span()));
  }
  const Invocation run = Run({"--rule", "exact"});
  EXPECT_EQ(run.status, 0) << run.err;
}

TEST_F(Cases, PrintsInterimTablesAndFailingElements) {
  UnpackRecorded();
  const Invocation run = Run({"--report_interval", "4"});
  EXPECT_THAT(run.out, HasSubstr("Interim results: 4 / 8 cases"));
  EXPECT_THAT(run.out, Not(HasSubstr("8 / 8 cases")));
  EXPECT_THAT(run.out, ContainsRegex("fp16_tail_keys +\\|   ✗ FAIL     0.337402   94.5312% \\|   ✓ PASS +--- +---\n"));
  EXPECT_THAT(run.out, HasSubstr("4 passed, 4 failed, 8 total"));
  const Invocation verbose = Run({"--case_id", "fp16_tail,nothing", "--verbose_diff", "--report_interval", "0"});
  EXPECT_GE(verbose.Mismatches().Where("name", "attn").size(), 726);
  EXPECT_GT(std::count(verbose.out.begin(), verbose.out.end(), '\n'), 726);
  EXPECT_THAT(verbose.err, HasSubstr("no case is named nothing"));
  EXPECT_EQ(Run({"--case_id", "nothing"}).status, 2);
}

TEST_F(Cases, BadParametersAreAnErrorOfTheirCaseAlone) {
  UnpackRecorded();
  for (const auto& [parameters, message] : std::map<std::string, std::string>{
           {"{\"B\": 1,", "case.json: parse error at line 1"},
           {R"({"Dtype": "half-ish"})", "case.json: Dtype must be a float type"},
           {R"({"seqused_q": [1.5]})", "seqused_q must be a list, each item a whole number"},
           {R"({"seqused_kv": [25, 1]})", "seqused_kv is 25 in batch 0, which has 24 tokens"},
           {R"({"mask_mode": 2})", "the golden knows only 0, 3 and 4"},
           {R"({"N1": 16})", "N1 is 16, but the inputs, as BNSD, have 2"},
           {R"({"layout_q": "TND"})", "TND needs B = 1"}}) {
    folder_.Write(kRecorded + "fp16_plain/case.json", parameters);
    const Invocation run = Run({"--case_id", "fp16_plain,bf16_plain", "--recompute-golden"});
    EXPECT_THAT(run.err, HasSubstr(message));
    EXPECT_EQ(run.Count("error"), 1);
    EXPECT_EQ(run.Count("pass") + run.Count("fail"), 1);
  }
  folder_.Write(kRecorded + "bf16_plain/npu_out.npy", "");
  EXPECT_THAT(Run().err, HasSubstr("npu_out.npy and npu_out.txt both are npu_out"));
}

}  // namespace
}  // namespace dumpdiff::testing
