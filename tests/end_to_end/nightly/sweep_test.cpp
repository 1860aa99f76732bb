#include "pipeline/job/sweep.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <random>

#include "pipeline/output/run_store.h"
#include "pipeline/sources/pypto/run_layout.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// All that a sweep reports, but for timing.
std::string FindingsOf(const Invocation& sweep) {
  std::string findings = std::to_string(sweep.status);
  for (const char* file : {"/results.csv.zst", "/mismatches.csv.zst", "/junit.xml", "/history.dumpdiff", "/summary.md"})
    findings += ReadWholeFile(sweep.out_folder + file);
  for (const char* member : {"/counts", "/causes", "/changes", "/baseline", "/runs"}) findings += sweep.Summary(member);
  return findings;
}

class SweepOfRuns : public ::testing::Test {
 protected:
  SweepOfRuns() {
    std::mt19937 random(7);
    for (const char* name : {"a", "b/1", "b/2", "c", "d \xFF"}) {
      const std::string fault = random() % 2 == 0 ? "scaled:matmul0:0:1" : "negated:add0:0";
      WriteDemo(dir_, std::string("root/") + name, {"--steps", std::to_string(1 + random() % 3), "--fault", fault});
    }
  }

  Invocation Sweep(const std::string& out, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"sweep", "root", "--out", out});
    return Dumpdiff(dir_, flags);
  }

  TempDir dir_;
};

TEST_F(SweepOfRuns, JoinsCausesAcrossRunsAndABrokenRunCostsOneRow) {
  dir_.Write("root/c/verify/verify_graph_data_metainfo.csv", "nonsense\n");
  std::filesystem::create_directory_symlink("..", dir_ / "root/b/circle");
  const Invocation sweep = Sweep("root/out");
  EXPECT_EQ(sweep.status, 2);
  EXPECT_THAT(sweep.Results().Only("run", "c").at("reason"), HasSubstr("root/c/verify/verify_graph_data_metainfo.csv"));
  EXPECT_EQ(std::stoi(sweep.Summary("/causes/0/runs")) + std::stoi(sweep.Summary("/causes/1/runs")), 4);
  EXPECT_THAT(sweep.out, HasSubstr("5 runs"));
}

TEST_F(SweepOfRuns, RunsOfOneNameInTwoRootsOrOneFolderKeepApart) {
  WriteDemo(dir_, "more/a");
  WriteDemo(dir_, "more/e/output_20260601_010000_000001_7_host");
  WriteDemo(dir_, "more/e/output_20260601_020000_000001_7_host");
  const CsvTable rows = Dumpdiff(dir_, {"sweep", "root", "more", "root/b"}).Results();
  std::set<std::string> keys;
  std::set<std::string> runs;
  for (const CsvRow& row : rows.rows) {
    keys.insert(row.at("key"));
    runs.insert(row.at("run"));
  }
  EXPECT_EQ(keys.size(), rows.rows.size());
  EXPECT_THAT(runs, AllOf(::testing::SizeIs(8), ::testing::IsSupersetOf({"root/a", "more/a", "c"})));
}

TEST_F(SweepOfRuns, AnyNumberOfShardsMergesToWhatOneMachineGives) {
  Sweep("before");
  std::filesystem::remove_all(dir_ / "root/a");
  std::filesystem::remove_all(dir_ / "root/c");
  WriteDemo(dir_, "root/c", {"--fault", "all_zero:gelu0:3"});
  const std::string expected = FindingsOf(Sweep("one", {"--baseline", "before", "--rtol", "0.02"}));
  for (const int shards : {1, 2, 6}) {
    std::vector<std::string> merge = {"merge", "--out", "merged"};
    for (int shard = shards; shard-- > 0;) {
      merge.push_back(fmt::format("s{}", shard));
      Sweep(merge.back(), {"--shard", fmt::format("{}/{}", shard, shards), "--baseline", "before", "--rtol", "0.02"});
    }
    EXPECT_TRUE(FindingsOf(Dumpdiff(dir_, merge)) == expected) << shards;
  }
}

TEST_F(SweepOfRuns, MergeRefusesMissingRepeatedMismatchedAndDamagedShardsByName) {
  Sweep("s0", {"--shard", "0/2"});
  Sweep("s1", {"--shard", "1/2"});
  Sweep("again", {"--shard", "1/2"});
  Sweep("loose", {"--shard", "1/2", "--atol", "1"});
  const auto refusal = [&](std::vector<std::string> folders) {
    folders.insert(folders.begin(), "merge");
    const Invocation merge = Dumpdiff(dir_, folders);
    return merge.status == 2 && !PathExists(merge.out_folder) ? merge.err : "accepted";
  };
  EXPECT_THAT(refusal({"s0"}), HasSubstr("shard 1/2 is missing"));
  EXPECT_THAT(refusal({"s0", "s1", "again"}), HasSubstr("shard 1/2 is repeated: s1 and again"));
  EXPECT_THAT(refusal({"s0", "loose"}), HasSubstr("s0 and loose are mismatched"));
  EXPECT_THAT(refusal({"s0", "root"}), HasSubstr("root is not the --out folder of a sweep"));
  std::filesystem::resize_file(dir_ / "again/results.csv.zst", 1000);
  EXPECT_THAT(refusal({"s0", "again"}), HasSubstr("again: the rows of"));
  WriteDemo(dir_, "root/new");
  Sweep("later", {"--shard", "1/2"});
  EXPECT_THAT(refusal({"s0", "later"}), HasSubstr("different runs"));
}

TEST_F(SweepOfRuns, TakesAccuracyCasesAndOnlyTheMergeSaysWhichRulesNoShardUsed) {
  for (const char* side : {"cpu", "npu"}) {
    dir_.Write(fmt::format("root/cases/one/{}_out.txt", side),
               fmt::format("# shape: 1x1x1x2\n1\n{}\n", side[0] == 'c' ? 2 : 3));
  }
  dir_.Write("rules.toml",
             "[[rule]]\nname = \"attn\"\natol = 0.5\n[[rule]]\nid = \"idle\"\nname = \"none\"\natol = 1\n");
  for (const char* shard : {"0", "1"})
    EXPECT_EQ(Sweep(shard, {"--shard", shard + std::string("/2"), "--rules", "rules.toml"}).err, "");
  const Invocation merge = Dumpdiff(dir_, {"merge", "0", "1"});
  const CsvRow row = merge.Results().Only("name", "attn");
  EXPECT_EQ(std::tuple(row.at("run"), row.at("rule"), row.at("verdict")), std::tuple("cases/one", "fa-v1", "FAIL"));
  EXPECT_THAT(merge.err, AllOf(HasSubstr("'idle' matched nothing"), ::testing::Not(HasSubstr("rules.toml:1:"))));
}

// With --resume, the files are listed once for their stamps and again for reading.
TEST_F(SweepOfRuns, OneListingLosesNoOddEntryAmongTheDumps) {
  const std::string dumps = LayoutIn(dir_ / "root/a").dump_folders.front().path;
  std::filesystem::create_directory(dumps + "/folder.tdump");
  std::filesystem::create_symlink("nowhere", dumps + "/dangling.tdump");
  const Invocation sweep = Sweep("once");
  EXPECT_EQ(sweep.Summary("/counts/error"), "2");
  EXPECT_TRUE(FindingsOf(sweep) == FindingsOf(Sweep("twice", {"--resume"})));
}

TEST_F(SweepOfRuns, RowsAreCopiedWhereTheyCannotBeLinked) {
  Sweep("linked");
  StoredSweep stored = ReadStoredSweep(dir_ / "linked").value();
  // The first file can be linked, and must not then be written through.
  dir_.Write("partly/results.csv.zst", "of another job");
  std::filesystem::create_directory(dir_ / "copied");
  Assemble(dir_ / "copied", stored.manifest, std::move(stored.runs), dir_ / "partly");
  for (const char* file : {"/results.csv.zst", "/mismatches.csv.zst", "/history.dumpdiff"})
    EXPECT_TRUE(ReadWholeFile(dir_ / "copied" + file) == ReadWholeFile(dir_ / "linked" + file)) << file;
  EXPECT_EQ(ReadStoredSweep(dir_ / "copied").value().runs.size(), 5);
  EXPECT_EQ(ReadWholeFile(dir_ / "partly/results.csv.zst"), "of another job");
}

TEST(Shards, AreBalancedByBytes) {
  EXPECT_THAT(DealShards({10, 90, 30, 20, 40}, 2), ::testing::ElementsAre(0, 0, 1, 1, 1));
}

TEST_F(SweepOfRuns, ResumeAfterAFullDiskKeepsFinishedRunsAndGivesTheSameResult) {
  const std::string expected = FindingsOf(Sweep("whole"));
  const Finished cut = Shell(dir_, "trap '' XFSZ; ulimit -f 20; \"$0\" sweep root --out out");
  EXPECT_EQ(cut.status, 2);
  EXPECT_FALSE(PathExists(dir_ / "out/results.csv.zst"));
  const Invocation resumed = Sweep("out", {"--resume"});
  EXPECT_THAT(std::stoi(resumed.Summary("/timing/runs_resumed")), AllOf(::testing::Gt(0), ::testing::Lt(5)));
  EXPECT_TRUE(FindingsOf(resumed) == expected);
}

TEST_F(SweepOfRuns, ResumeRedoesRunsWhoseFilesRulesOrFlagsChanged) {
  dir_.Write("rules.toml", "[[rule]]\nname = \"raw_*\"\natol = 0.5\n");
  const std::vector<std::string> flags = {"--resume", "--rules", "rules.toml"};
  ASSERT_EQ(Sweep("out", flags).status, 1);
  EXPECT_EQ(Sweep("out", flags).Summary("/timing/runs_resumed"), "5");
  const std::string golden = FindFiles(dir_ / "root/a", "*COPY_IN*").front();
  WriteFile(golden, std::string(ReadWholeFile(golden).size(), '\0'));
  const Invocation changed = Sweep("out", flags);
  EXPECT_EQ(changed.Summary("/timing/runs_resumed"), "4");
  EXPECT_EQ(changed.Results().Only("role", "bad_input").at("run"), "a");
  dir_.Write("rules.toml", "[[rule]]\nname = \"raw_*\"\natol = 0.6\n");
  EXPECT_THAT(Sweep("out", flags).out, ::testing::Not(HasSubstr("Resumed")));
  EXPECT_THAT(Sweep("out", {"--resume"}).out, ::testing::Not(HasSubstr("Resumed")));
}

}  // namespace
}  // namespace dumpdiff::testing
