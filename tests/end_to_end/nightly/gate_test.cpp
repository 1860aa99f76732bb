// Every way in which work can drop out ends in a row or a status.
#include <unistd.h>

#include "nightly_job.h"

namespace dumpdiff::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class Gate : public NightlyJob {
 protected:
  // No file mode or limit on processes binds root.
  Finished AsPlainUser(const std::string& before, const std::string& words) const {
    const char* user = geteuid() == 0 ? "setpriv --reuid=65534 --regid=65534 --clear-groups" : "";
    return Shell(dir_,
                 fmt::format("cp -n \"$0\" copy; chmod 777 .; {} bash -c '{} exec ./copy {}'", user, before, words));
  }
};

TEST_F(Gate, OnlyHidesNeitherAnErrorNorARunThatStopped) {
  WriteRun("root/a", 0);
  WriteRun("root/b", 0);
  const std::vector<std::string> sweep = {"sweep", "root", "--only", "*output0*"};
  EXPECT_EQ(Run(sweep).status, 0);
  std::filesystem::resize_file(FindFiles(dir_ / "root/b", "*input0.tdump").front(), 100);
  EXPECT_EQ(Run(sweep).status, 2);
  StopEarly("root/b", 1);
  EXPECT_THAT(Run(sweep).err, HasSubstr("in b, only 8.3% was compared"));
  dir_.Write("root/b/verify/verify_graph_data_metainfo.csv", "no index\n");
  EXPECT_EQ(CellsOf(Run(sweep), "run", "verdict", "ERROR"), Cells{"b"});
}

TEST_F(Gate, OnlyHidesNoArchiveThatCannotBeRead) {
  for (const char* file : {"golden/a.txt", "tested/a.txt"}) dir_.Write(file, "1 2\n");
  for (const char* file : {"golden/b.npz", "tested/b.npz"}) dir_.Write(file, "PK\x03\x04");
  EXPECT_EQ(Run({"diff", "golden", "tested", "--only", "a", "--only", "b/weight"}).status, 2);
}

TEST_F(Gate, CoverageIsJudgedForEachDeviceAndEachRun) {
  for (const char* run : {"root/a", "root/b", "root/c"}) WriteRun(run, 0);
  Shell(dir_, "cp -r root/c/dump_tensor_30417/device_{0,1}");
  EXPECT_EQ(Run({"sweep", "root"}).status, 0);
  for (const size_t kept : {11, 1, 0}) {
    StopEarly("root/c/dump_tensor_30417/device_1", kept);
    const Invocation verify = Run({"verify", "root/c"});
    EXPECT_EQ(verify.Count("missing"), 12 - kept);
    EXPECT_EQ(verify.status, kept == 11 ? 0 : 2);
  }
  EXPECT_THAT(Run({"sweep", "root"}).err, HasSubstr("in c, only 0.0% of device 1 was compared"));
  std::filesystem::remove(dir_ / "root/c/dump_tensor_30417/device_1");
  for (const size_t kept : {1, 0}) {
    StopEarly("root/a", kept);
    EXPECT_EQ(Run({"sweep", "root"}).status, 2);
  }
}

TEST_F(Gate, ALinkThatLeadsNowhereIsAnErrorAtEveryLevel) {
  WriteRun("root/a", 0);
  WriteCase("root/cases/b", 0);
  for (const std::string link :
       {"gone", "cases/gone", "cases/b/npu_lse.npy", "a/dump_tensor_7", "a/dump_tensor_30417/device_1"}) {
    std::filesystem::create_symlink("nowhere", dir_ / ("root/" + link));
    const Invocation sweep = Run({"sweep", "root"});
    EXPECT_EQ(sweep.status, 2) << link;
    EXPECT_THAT(sweep.err, HasSubstr(link));
    EXPECT_EQ((link[0] == 'a' ? Run({"verify", "root/a"}) : Run({"cases", "--dump_dir", "root"})).status, 2) << link;
    std::filesystem::remove(dir_ / ("root/" + link));
  }
}

TEST_F(Gate, ALinkIntoAFolderThatCannotBeReadIsAnError) {
  WriteRun("root/a", 0);
  WriteRun("private/b", 0, Negated);
  const Finished sweep = AsPlainUser("", "sweep root");
  Shell(dir_, "ln -s ../private/b root/b; chmod 0 private");
  const Finished hidden = AsPlainUser("", "sweep root");
  Shell(dir_, "chmod 755 private");
  EXPECT_EQ(std::pair(sweep.status, hidden.status), std::pair(0, 2));
  EXPECT_THAT(hidden.err, HasSubstr("root/b"));
}

TEST_F(Gate, AResultFolderMayLieAmongTheInputsButHideNoRun) {
  WriteRun("root/a", 0);
  WriteRun("root/more/b", 0, Negated);
  EXPECT_EQ(Run({"sweep", "root", "--out", "root/results"}).status, 1);
  for (const char* out : {"root/more", "root/more/b"}) {
    EXPECT_THAT(Run({"sweep", "root", "--out", out}).err, HasSubstr("holds the run root/more/b"));
  }
}

TEST_F(Gate, MergeRefusesAShardFromBeforeTheInputsWereWrittenAgain) {
  for (const int night : {0, 1}) {
    WriteCase("root/a", night);
    WriteCase("root/b", night, night);
    for (const int shard : {0, 1})
      Run({"sweep", "root", "--shard", fmt::format("{}/2", shard), "--out", fmt::format("n{}s{}", night, shard)});
  }
  EXPECT_EQ(Run({"merge", "n1s0", "n1s1"}).status, 1);
  const Invocation merge = Run({"merge", "n1s0", "n0s1"});
  EXPECT_EQ(merge.status, 2);
  EXPECT_THAT(merge.err, AllOf(HasSubstr("n1s0 and n0s1"), HasSubstr("the second is from before")));
}

TEST_F(Gate, ResumeComparesAgainAfterAnErrorAndAfterNewRulesOfAnyName) {
  WriteRun("root/a", 0, Negated);
  dir_.Write("-r.toml", "[[rule]]\natol = 1000.0\n");
  const std::string dump = FindFiles(dir_ / "root", "*.tdump").front();
  std::filesystem::permissions(dump, std::filesystem::perms::none);
  EXPECT_EQ(AsPlainUser("", "sweep root --rules=-r.toml").status, 2);
  if (geteuid() != 0) std::filesystem::permissions(dump, std::filesystem::perms::owner_read);
  EXPECT_EQ(Run({"sweep", "root", "--rules=-r.toml", "--resume"}).status, 0);
  dir_.Write("-r.toml", "[[rule]]\natol = 0.01\n");
  EXPECT_EQ(Run({"sweep", "root", "--rules=-r.toml", "--resume"}).status, 1);
}

TEST_F(Gate, WhereThreadsCannotStartTheJobRunsOnFewer) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "the sanitizers need threads and addresses of their own";
#endif
  WriteRun("run", 0);
  EXPECT_THAT(AsPlainUser("ulimit -u 1;", "verify run --threads 256").out, HasSubstr("PASS: 12 pass"));
  const Finished cramped = AsPlainUser("ulimit -v 204800;", "verify run --threads 256");
  EXPECT_TRUE(cramped.status == 0 || (cramped.status == 2 && !cramped.err.empty())) << cramped.status;
}

TEST_F(Gate, MsprobesDataFolderIsNoRun) {
  WriteRun("root/a", 0);
  dir_.Write("root/probe/step0/rank0/dump_tensor_data/Torch.add.0.forward.output.0.txt", "1\n");
  EXPECT_EQ(Run({"sweep", "root"}).status, 0);
}

void Spoil(const std::filesystem::path& path, std::mt19937& random) {
  const bool is_file = std::filesystem::is_regular_file(path);
  std::string bytes = is_file ? ReadWholeFile(path) : "";
  std::filesystem::remove_all(path);
  const size_t place = random() % (bytes.size() + 1);
  const auto kind = random() % 6;
  if (kind == 0) std::filesystem::create_symlink("nowhere", path);
  if (kind == 1) std::filesystem::create_directory(path);
  if (kind == 2) WriteFile(path, bytes.substr(0, place));
  if (kind == 3) WriteFile(path, bytes.replace(place, 64, 64, '\xFF'));
}

// By run: how many of its rows are compared.
std::map<std::string, int64_t> ComparedRows(const Invocation& job) {
  std::map<std::string, int64_t> compared;
  for (const CsvRow& row : job.Results().Where("verdict", "[PF]*"))
    compared[row.at("run")] += row.at("informational").empty() ? 1 : 0;
  return compared;
}

TEST_F(Gate, WhateverIsSpoiledTheResultIsUnchangedOrSaysWhatIsMissing) {
  WriteDemo(dir_, "whole/a", {"--steps", "2", "--quirks"});
  WriteRun("whole/b/c", 0);
  Shell(dir_, "cp -r whole/b/c/dump_tensor_30417/device_{0,1}");
  WriteCase("whole/d", 0);
  const Invocation whole = Run({"sweep", "whole", "--out", "before"});
  ASSERT_EQ(whole.status, 0);
  // Each depth is as likely as any other, or nearly every choice would be a dump or a golden.
  std::map<int, std::vector<std::string>> by_depth;
  for (std::filesystem::recursive_directory_iterator entry(dir_ / "whole"), end; entry != end; ++entry) {
    by_depth[entry.depth()].push_back(entry->path().lexically_relative(dir_ / "whole"));
  }
  for (auto& [depth, paths] : by_depth) std::ranges::sort(paths);
  std::map<int, int> statuses;
  for (uint32_t seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const std::vector<std::string>& paths = by_depth[static_cast<int>(random() % by_depth.size())];
    const std::string path = paths[random() % paths.size()];
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, path));
    Shell(dir_, "rm -rf root; cp -al whole root");
    Spoil(dir_ / ("root/" + path), random);
    const Invocation sweep = Run({"sweep", "root", "--baseline", "before"});
    ASSERT_LE(sweep.status, 2);
    ++statuses[sweep.status];
    if (sweep.status != 0) continue;
    std::map<std::string, int64_t> compared = ComparedRows(sweep);
    int64_t dropped = 0;
    for (const auto& [run, before] : ComparedRows(whole)) {
      EXPECT_GE(2 * compared[run], before) << run;
      dropped += before - compared[run];
    }
    EXPECT_LE(dropped,
              std::stoi(sweep.Summary("/changes/vanished")) + std::stoi(sweep.Summary("/baseline/no_longer_compared")));
    EXPECT_TRUE(dropped == 0 || sweep.out.find("Lost: ") != std::string::npos);
    // Without a history, the run's own files must tell.
    const Invocation alone = Run({"sweep", "root"});
    EXPECT_TRUE(dropped == 0 || alone.Count("skip") + alone.Count("missing") > whole.Count("skip") ||
                !alone.err.empty());
  }
  EXPECT_GT(statuses[0], 10);
  EXPECT_GT(statuses[2], 10);
}

}  // namespace
}  // namespace dumpdiff::testing
