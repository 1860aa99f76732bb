// The output of a real PyPTO build, against the truth.json of each archive.
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "formats/core/element_codec.h"
#include "formats/io/output_file.h"
#include "formats/pypto/dump_file.h"
#include "tests/support/foresight.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSubsetOf;
using Names = std::set<std::string>;
using Json = nlohmann::json;

std::vector<std::string> RealArchives() {
  const std::string folder = PublicFixturePath("pypto-real");
  std::vector<std::string> kernels;
  for (const std::string& path : folder.empty() ? std::vector<std::string>() : FindFiles(folder, "*.tar.xz")) {
    kernels.push_back(std::filesystem::path(path).stem().stem());
  }
  return kernels.empty() ? std::vector<std::string>{"absent"} : kernels;
}

// Adds up to two units in the last place of a 16-bit type, and 1e-5 of a float. The error depends on the value alone,
// so that a reader sees what its producer wrote.
void AddRounding(const std::string& path) {
  std::string content = ReadWholeFile(path);
  const DumpHeader header = DecodeDumpHeader(AsBytes(content), BaseName(path)).value();
  const ElementType type = header.type->element.value();
  if (!IsFloat(type)) return;
  const double share = type == ElementType::kFloat32 ? 1e-5 : type == ElementType::kFloat16 ? 1e-3 : 5e-3;
  for (size_t at = EncodeDumpHeader(header).size(); at < content.size(); at += BytesOf(type)) {
    auto* element = reinterpret_cast<std::byte*>(&content[at]);
    double value = 0;
    DecodeElements(type, element, 1, &value);
    std::minstd_rand random(std::hash<double>()(value));
    EncodeElement(type, value * (1 + std::uniform_real_distribution(-share, share)(random)), element);
  }
  std::filesystem::remove(path);  // it may be a link to the clean run's
  WriteFile(path, content);
}

class RealRun : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "absent") GTEST_SKIP() << "DUMPDIFF_PUBLIC_FIXTURES does not lead to pypto-real";
    const std::string archive = PublicFixturePath("pypto-real/" + GetParam() + ".tar.xz");
    ASSERT_EQ(RunProgram({"tar", "-xf", archive}, dir_.Path()).status, 0);
    truth_ = Json::parse(ReadWholeFile(dir_ / "truth.json"));
  }

  static std::string LineOf(const Json& fault) {
    return fmt::format("{}:{}", fault["file"].get<std::string>(), fault["line"].get<int>());
  }

  void CheckCleanRun(bool has_program) const {
    const Json& clean = truth_["clean"];
    const Invocation verify = Dumpdiff(dir_, {"verify", "clean"});
    EXPECT_EQ(std::tuple(verify.status, verify.Count("suspect")), std::tuple(0, 0)) << verify.out << verify.err;
    EXPECT_EQ(verify.err.find("EXCEPTION") != std::string::npos, clean["interpreter_exceptions"] > 0);
    const std::vector<CsvRow> tiles = verify.Results().Where("kind", "tile");
    EXPECT_EQ(tiles.size(), clean["dumps"]);
    for (const CsvRow& row : has_program ? tiles : std::vector<CsvRow>()) {
      EXPECT_TRUE(row.at("verdict") == "PASS" || clean["may_skip"].contains(row.at("name"))) << row.at("reason");
    }
  }

  void CheckDeviceFault(const std::string& variant, bool has_program) const {
    SCOPED_TRACE(variant);
    const Json& fault = truth_[variant];
    const Invocation verify = Dumpdiff(dir_, {"verify", variant});
    EXPECT_EQ(verify.status, 1) << verify.err;
    Names found;
    for (const CsvRow& row : verify.Results().Where("role", "?*")) {
      if (row.at("role") == "inherited") continue;
      found.insert(row.at("name"));
      EXPECT_EQ(row.at("role"), variant == "early_read" ? "read_early" : "origin");
    }
    Names origins = fault["origins"];
    EXPECT_THAT(origins, IsSubsetOf(found));
    origins.merge(fault["also_allowed"].get<Names>());
    EXPECT_THAT(found, IsSubsetOf(origins));
    if (!has_program) return;
    const Json causes = Json::parse(verify.Summary("/causes"));
    for (const Json& cause : causes) EXPECT_THAT(cause["source"].get<Names>(), Contains(LineOf(fault)));
    for (const Json& cause : causes) EXPECT_EQ(cause["source"][0], causes[0]["source"][0]) << "one fault, one place";
    if (variant != "early_read") return;
    for (const char* side : {"producer", "consumer"}) {
      EXPECT_EQ(std::pair(causes[0][side]["seq"], causes[0][side]["task"]),
                std::pair(fault[side]["seq"], fault[side]["task"]));
    }
    EXPECT_THAT(verify.out, HasSubstr("a dependency is missing"));
  }

  void CheckVerify(bool has_program) const {
    CheckCleanRun(has_program);
    for (const char* variant : {"wrong_line", "bad_tile", "early_read"}) {
      if (truth_.contains(variant)) CheckDeviceFault(variant, has_program);
    }
  }

  TempDir dir_;
  Json truth_;
};

INSTANTIATE_TEST_SUITE_P(Kernels, RealRun, ::testing::ValuesIn(RealArchives()),
                         [](const auto& kernel) { return kernel.param; });

TEST_P(RealRun, VerifyAgreesWithTheTruthAlsoWithRoundingAndWithoutTheProgram) {
  CheckVerify(true);
  SCOPED_TRACE("with rounding");
  for (const std::string& path : FindFiles(dir_.Path(), "*.tdump")) AddRounding(path);
  CheckVerify(true);
  SCOPED_TRACE("without the program");
  Shell(dir_, "rm */program.json */dyn_topo.txt");
  CheckVerify(false);
}

TEST_P(RealRun, AnExtractOfEachFaultShowsTheSameCause) {
  for (const std::string variant : {"wrong_line", "bad_tile", "early_read"}) {
    if (!truth_.contains(variant)) continue;
    const Json cause = Json::parse(Dumpdiff(dir_, {"verify", variant}).Summary("/causes/0"));
    const std::string part = variant + "-part";
    EXPECT_EQ(Dumpdiff(dir_, {"extract", variant, "--cause", cause["id"], "--out", part}).err, "");
    const Invocation verify = Dumpdiff(dir_, {"verify", part});
    EXPECT_EQ(verify.status, 1) << verify.err;
    EXPECT_EQ(verify.Summary("/causes/0/id"), cause["id"].get<std::string>());
    EXPECT_EQ(Json::parse(verify.Summary("/causes/0/source")).get<Names>(), cause["source"].get<Names>());
  }
}

TEST_P(RealRun, EveryGoldenThatIsComparedWouldBeFetchedAhead) {
  const Foresight foresight = ForesightOf(dir_ / "clean");
  EXPECT_THAT(foresight.overlooked, ::testing::IsEmpty());
  EXPECT_LT(2 * foresight.in_vain.size(), 3 * foresight.foreseen.size());
}

TEST_P(RealRun, PassesAgreesWithTheTruth) {
  const Invocation clean = Dumpdiff(dir_, {"passes", "clean"});
  EXPECT_EQ(clean.status, 0) << clean.out << clean.err;
  EXPECT_EQ(clean.err.empty(), truth_["clean"]["interpreter_exceptions"] == 0) << clean.err;
  EXPECT_GT(std::stod(clean.Summary("/passes/steps/0/coverage")), 0.8);
  EXPECT_EQ(Dumpdiff(dir_, {"passes", "clean", "--p", "tensor_graph", "CodegenPreproc"}).status, 0);
  if (!truth_.contains("bad_pass")) return;
  const Json& fault = truth_["bad_pass"];
  const Invocation bad = Dumpdiff(dir_, {"passes", "bad_pass"});
  EXPECT_EQ(bad.status, 1) << bad.err;
  const Json first = Json::parse(bad.Summary("/passes/first_change"));
  EXPECT_EQ(std::tuple(first["phase"], first["opcode"], first["survives"]),
            std::tuple(fault["phase"], fault["opcode"], Json(true)));
  EXPECT_EQ(bad.Summary("/causes/0/source/0"), LineOf(fault));
}

}  // namespace
}  // namespace dumpdiff::testing
