// Triton and CUDA kernels, right and with their authors' usual mistakes, against their model-labelled truth.json.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "diffing.h"

namespace dumpdiff::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class RealKernels : public ::testing::Test {
 protected:
  RealKernels() { dir_.Unpack("kernels.tar.gz"); }

  Invocation DiffUnder(const std::string& rule) const {
    return Dumpdiff(dir_, {"diff", "kernels/golden", "kernels/tested", "--rule", rule});
  }

  TempDir dir_;
};

TEST_F(RealKernels, EveryMistakeGetsAFairSymptomAndNoCorrectKernelAny) {
  const auto truth = nlohmann::json::parse(ReadWholeFile(dir_ / "kernels/truth.json"));
  for (const std::string rule : {"pypto", "allclose"}) {
    const CsvTable results = DiffUnder(rule).Results();
    EXPECT_EQ(results.rows.size(), 44U);
    for (CsvRow row : results.rows) {
      SCOPED_TRACE(row["name"] + " under " + rule);
      const nlohmann::json& kernel = truth.at(row["name"].substr(0, row["name"].find('/')));
      if (kernel["mistake"].is_null()) {
        EXPECT_EQ(row["symptom"], row["verdict"] == "PASS" ? "" : "noise");
        continue;
      }
      EXPECT_THAT(kernel["symptoms"].get<std::vector<std::string>>(), Contains(row["symptom"]));
      EXPECT_TRUE(row["verdict"] == "FAIL" || row["suspect"] == "1");
      EXPECT_NE(row["where"], "");
    }
  }
}

TEST_F(RealKernels, ReportsSayWhereAndWhatWouldPass) {
  const Invocation run = DiffUnder("allclose");
  const CsvTable results = run.Results();
  EXPECT_EQ(results.Only("name", "matmul_edge_fill/*")["where"], "[:, 64:80]");
  EXPECT_EQ(results.Only("name", "attention_head_map/*")["where"], "[1:3, :, :]");
  EXPECT_THAT(results.Only("name", "attention_fp16/*")["symptom_detail"],
              HasSubstr("would pass at rtol 0.001, as would the rule pypto"));
  for (const char* file : {"/summary.json", "/report.html"})
    EXPECT_THAT(ReadWholeFile(run.out_folder + file), HasSubstr("[:, 64:80]")) << file;
}

TEST_F(RealKernels, RepeatsTellsARaceFromAnAtomicSum) {
  std::vector<std::string> arguments = {"repeats"};
  for (int i = 0; i < 5; ++i) arguments.push_back(fmt::format("kernels/repeats/try{}", i));
  const Invocation run = Dumpdiff(dir_, arguments);
  EXPECT_EQ(run.status, 1);
  const CsvTable results = run.Results();
  const auto said = [&](const std::string& kernel) {
    CsvRow row = results.Only("name", kernel + "/*");
    return row["verdict"] + " " + row["symptom"] + row["suspect"];
  };
  EXPECT_EQ(said("atomic_sum"), "PASS noise");
  EXPECT_EQ(said("barrier"), "PASS ");
  EXPECT_EQ(results.Only("verdict", "FAIL")["name"], "no_barrier/out");
}

}  // namespace
}  // namespace dumpdiff::testing
