#include <gmock/gmock.h>

#include "formats/io/directory.h"
#include "formats/text/strings.h"
#include "tests/support/program.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;

// With one key and one head, attention returns v.
constexpr const char* kOneKey = "N1 = 1\nS1 = 1\nD = 4\n";
constexpr const char* kCopyingBackend = R"(npu=sh -c 'cp "$0/v.npy" "$0/$1_out.npy"')";

class CaseSweep : public ::testing::Test {
 protected:
  Invocation Run(const std::string& toml, std::vector<std::string> arguments = {}) {
    folder_.Write("base.toml", toml);
    arguments.insert(arguments.begin(), {"cases", "--case_files", "base.toml"});
    return Dumpdiff(folder_, arguments);
  }
  std::string FileOf(const std::string& name) { return folder_ / ("dump_output/test_cases.base/" + name); }

  std::string PythonWithTorch() {
    for (const char* python : {"python3", "/usr/bin/python3"}) {
      const char* probe = "import importlib.util as u; exit(u.find_spec('torch') is None)";
      if (RunProgram({"env", python, "-c", probe}, folder_.Path()).status == 0) return python;
    }
    return "";
  }

  TempDir folder_;
};

TEST_F(CaseSweep, TheLastListVariesFastestAndInputsFollowTheSeed) {
  const std::string toml = "[grid]\nS1 = 1\nN1 = [1]\nD = [4, 8]\nB = [1, 2, 3]\nv_range = [5, 6]\n";
  const Invocation run = Run(toml, {"--backend", kCopyingBackend});
  EXPECT_EQ(run.Count("pass"), 6) << run.err;
  const CsvRow row = run.Results().Only("run", "test_cases.base/grid_1");
  EXPECT_EQ(row.at("shape"), "[2,1,1,4]");
  EXPECT_GE(std::stod(row.at("tested_min")), 5);
  const std::string q = ReadWholeFile(FileOf("grid_5/q.npy"));
  EXPECT_NE(q, ReadWholeFile(FileOf("grid_5/k.npy")));
  // Outputs of the same parameters are kept, so that each device can have its turn on another machine.
  EXPECT_EQ(Run(toml, {"--threads", "1"}).Count("pass"), 6);
  EXPECT_EQ(q, ReadWholeFile(FileOf("grid_5/q.npy")));
  EXPECT_EQ(Run(toml + "seed = 1\n").Count("fail"), 6);
  EXPECT_NE(q, ReadWholeFile(FileOf("grid_5/q.npy")));
}

TEST_F(CaseSweep, ABackendThatCrashesOrHangsFailsOnlyItsCase) {
  std::string toml;
  for (const char* name : {"crash", "hang", "complain", "silent", "sound"})
    toml += fmt::format("[{}]\n{}", name, kOneKey);
  ASSERT_EQ(Run(toml, {"--backend", kCopyingBackend}).status, 0);
  folder_.Write("my backend.sh", R"(case $1 in */silent) exit ;; esac
cp "$1/v.npy" "$1/$2_out.npy"
case $1 in */crash) kill -KILL $$ ;; */hang) sleep 60 ;; */complain) echo no device >&2; exit 3 ;; esac)");
  const Invocation run = Run(toml, {"--backend", "npu=sh my\\ backend.sh", "--backend-timeout", "2"});
  EXPECT_EQ(run.status, 1);
  const CsvTable results = run.Results();
  EXPECT_THAT(results.Only("run", "*/crash").at("reason"), HasSubstr("the backend npu crashed with signal 9"));
  EXPECT_THAT(results.Only("run", "*/hang").at("reason"), HasSubstr("passed its time limit of 2 s"));
  EXPECT_THAT(results.Only("run", "*/complain").at("reason"), HasSubstr("complain/npu.log ends with: no device"));
  EXPECT_THAT(results.Only("run", "*/silent").at("reason"), HasSubstr("wrote no npu_out"));
  EXPECT_EQ(run.Count("pass"), 1);
  EXPECT_EQ(FindFiles(folder_.Path(), "npu_out.*").size(), 1);
  EXPECT_THAT(Run(toml, {"--backend", "gpu=./absent"}).out, HasSubstr("the program was not found"));
}

TEST_F(CaseSweep, ACaseNameIsNeverReadByAShell) {
  const Invocation run =
      Run(std::string("[\"a; touch marker $(touch marker)\"]\n") + kOneKey, {"--backend", kCopyingBackend});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(FindFiles(folder_.Path(), "marker"), ::testing::IsEmpty());
}

TEST_F(CaseSweep, AFolderThatNoSweepWroteIsLeftAlone) {
  const std::string kept = folder_.Write("dump_output/test_cases.base/mine/npu_out.txt", "1\n");
  EXPECT_THAT(Run(std::string("[mine]\n") + kOneKey, {"--backend", kCopyingBackend}).err, HasSubstr("no sweep wrote"));
  EXPECT_EQ(FindFiles(FileOf("mine"), "*"), std::vector{kept});
}

TEST_F(CaseSweep, BadFilesAndFlagsAreNamed) {
  const std::string one = std::string("[one]\n") + kOneKey;
  for (const auto& [toml, message] : std::map<std::string, std::string>{
           {"[one\n", "base.toml: line 1"},
           {"B = 1\n", "line 1: B is not inside a case"},
           {"[\"../up\"]\n", "cannot be a folder's name"},
           {one + "B = []\n", "line 5: the list of B is empty"},
           {one + "layout_q = ['BNSD', 'NHWC']\n", "layout_q must be BNSD"},
           {one + "B = [1, 2]\n[one_1]\n", "two cases are named test_cases.base/one_1"},
           {"[one]\nS1 = 1\n", "N1 and D must be stated"},
           {one + "S2 = 99999999999\n", "too large"},
           {one + "layout_kv = 'PA_NZ'\nblock_size = 8\n", "multiples of 16"},
           {one + "S2 = 9\nlayout_kv = 'PA_BNBD'\nblock_size = 8\nblock_table = [[1, 1]]\n", "2 blocks of its own"}}) {
    const Invocation run = Run(toml);
    EXPECT_EQ(run.status, 2) << toml;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
  EXPECT_THAT(Run(one, {"--backend", "tpu=true"}).err, HasSubstr("cpu=COMMAND, gpu=COMMAND or npu=COMMAND"));
  EXPECT_THAT(Run(one, {"--backend", "npu=echo 'a"}).err, HasSubstr("a quote is left open"));
}

TEST_F(CaseSweep, ThePyTorchBackendAgreesWithTheGolden) {
  const std::string python = PythonWithTorch();
  if (python.empty()) GTEST_SKIP() << "no python3 has PyTorch";
  const std::string backend =
      fmt::format("npu={} {} --device cpu", python, ShellQuoted(SourcePath("scripts/backends/torch_attention.py")));
  std::string toml;
  for (const char* parameters :
       {"[window]\nS1 = 9\nS2 = 70\nDV = 24\nlayout_q = 'SBH'\nB = 2\nmask_mode = 4\nwin_left = 5\nwin_right = 1\n",
        "[packed]\nlayout_q = 'TND'\ncu_seqlens_q = [0, 7, 9]\ncu_seqlens_kv = [0, 3, 20]\nseqused_q = [6, "
        "2]\nmask_mode = 3\n",
        "[paged]\nlayout_q = 'TND'\nseqused_q = [1, 3]\nseqused_kv = [40, 5]\nlayout_kv = 'PA_NZ'\nblock_size = 16\n"
        "block_table = [[4, 0, 2], [1]]\n"}) {
    toml += fmt::format("{}N1 = 4\nN2 = 2\nD = 16\nDtype = 'fp32'\nreturn_softmax_lse = 1\n", parameters);
  }
  const Invocation run = Run(toml, {"--backend", backend, "--rule", "allclose", "--rtol", "1e-5", "--atol", "1e-5"});
  EXPECT_EQ(run.Count("pass"), 6) << run.out << run.err;
  EXPECT_EQ(run.Results().Where("name", "lse").size(), 3);
}

}  // namespace
}  // namespace dumpdiff::testing
