#include "nightly_job.h"

namespace dumpdiff::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Triage = NightlyJob;

TEST_F(Triage, AWaiverForARunCoversThatRunAlone) {
  WriteRun("root/right", 0);
  WriteRun("root/wrong/output_20260101_010000_000001_7_host", 0, Negated);
  EXPECT_EQ(Run({"sweep", "root"}, Waiving("run = 'wrong'")).status, 0);
  EXPECT_EQ(Run({"verify", "root/wrong"}, Waiving("run = 'wrong'")).status, 0);
  EXPECT_EQ(Run({"sweep", "root"}, Waiving("run = 'right'")).status, 1);
}

TEST_F(Triage, AWaivedOriginCoversWhatInheritsFromItAndNoOtherCause) {
  WriteDemo(dir_, "one", {"--fault", "negated:matmul0:1:0"});
  WriteDemo(dir_, "two", {"--fault", "negated:matmul0:1:0", "--fault", "scaled:gelu0:0:1"});
  const std::string id = Run({"verify", "one"}).Summary("/causes/0/id");
  for (const std::string& keys : {fmt::format("cause = '{}'", id), std::string("opcode = 'A_MUL_B'")}) {
    const Invocation one = Run({"verify", "one"}, Waiving(keys + "\nowner = 'matmul team'"));
    EXPECT_EQ(std::pair(one.status, one.err), std::pair(0, std::string()));
    EXPECT_EQ(CellsOf(one, "owner", "role", "inherited"), Cells{"matmul team"});
    EXPECT_THAT(one.out, HasSubstr("owner matmul team"));
    EXPECT_EQ(Run({"verify", "two"}, Waiving(keys)).status, 1);
  }
  EXPECT_THAT(Run({"verify", "one"}, Waiving("cause = 'other'")).err, HasSubstr("matched nothing"));
  EXPECT_THAT(Run({"verify", "one"}, Waiving("owner = 'x'")).err, HasSubstr("names no tensor"));
}

TEST_F(Triage, ThePrintedWaiverCoversItsCauseAndItsEndIsNews) {
  const std::string name = "we\"ird [`*`] \\ @all";
  for (const int night : {0, 1, 2})
    WriteRun(fmt::format("night{}/{}", night, name), night, night > 0 ? Negated : Fault());
  for (const int night : {0, 1, 2}) WriteRun(fmt::format("night{}/other", night), night, {}, 1);
  Nightly(0);
  EXPECT_THAT(Nightly(1).out, AllOf(::testing::StartsWith("dumpdiff sweep, 2026-01-02: FAIL\n  New: " + name),
                                    HasSubstr("[[waiver]]")));
  EXPECT_THAT(News(), HasSubstr("- New: `` " + name + " ``"));
  Shell(dir_, "sed -n '/waiver/,/expires/p' results/summary.md >pasted.toml");
  const Invocation waived = Nightly(1, {"--rules", "pasted.toml"});
  EXPECT_EQ(std::pair(waived.status, waived.Count("waived")), std::pair(0, int64_t{3}));
  EXPECT_EQ(Nightly(2).status, 1);
  EXPECT_THAT(News(), HasSubstr("3 failures no longer waived"));
}

TEST_F(Triage, TheNewsHasEveryKindInThirtyLines) {
  for (int run = 0; run < 48; ++run) {
    const int kind = run % 4;
    WriteRun(fmt::format("night0/{}", run), 0, kind == 1 ? Negated : Fault(), run);
    if (kind < 3) WriteRun(fmt::format("night1/{}", run), 1, kind == 0 ? Negated : Fault(), run);
    if (kind == 2) StopEarly(fmt::format("night1/{}", run), 1);
  }
  Nightly(0);
  Nightly(1);
  EXPECT_LE(std::ranges::count(News(), '\n'), 30);
  EXPECT_THAT(News(), ::testing::ContainsRegex("Lost: 6 more.*Trouble: 6 more.*New: .*in 12 runs.*Fixed: 7 more"));
}

TEST_F(Triage, TheCommandForACauseLooksAtItsOneTensorOrCase) {
  const auto pasted = [&](const Invocation& job) {
    const Finished look = Shell(dir_, "dumpdiff() { \"$0\" \"$@\"; }; " + job.Summary("/causes/0/command"));
    return Invocation{look, dir_ / "dumpdiff-look"};
  };
  for (const std::string name : {"-x", "it's \"q\"", "w*", "w[0]", "[0]", "[a,b]", "a\tb", "w\\0"}) {
    for (const std::string side : {"golden", "tested"}) {
      std::filesystem::remove_all(dir_ / side);
      for (const char* right : {"/w0.txt", "/0.txt", "/a.txt"}) dir_.Write(side + right, "1 2\n");
      dir_.Write(fmt::format("{}/{}.txt", side, name), side == "golden" ? "1 2\n" : "-1 -2\n");
    }
    EXPECT_EQ(CellsOf(pasted(Run({"diff", "golden", "tested"})), "verdict", "name", "*"), Cells{"FAIL"}) << name;
  }
  for (const auto& [name, neighbour] : {std::pair("causal,fp16", "causal"), {"causal", "causal_long"}}) {
    WriteCase(fmt::format("{}/{}", name, name), 0, 1);
    WriteCase(fmt::format("{}/{}", name, neighbour), 0);
    EXPECT_EQ(CellsOf(pasted(Run({"cases", "--dump_dir", name})), "run", "name", "*"), Cells{name});
  }
}

TEST_F(Triage, AnExtractShowsItsCauseAloneWithItsLineAndTimes) {
  WriteDemo(
      dir_, "run",
      {"--quirks", "--fault", "scaled:matmul0:1:1", "--fault", "read_early:gelu0:2:0", "--fault", "zero_tail:add0:3"});
  const Invocation whole = Run({"verify", "run", "--out", "whole"});
  for (const std::string number : {"0", "1", "2"}) {
    const std::string cause = "/causes/" + number;
    EXPECT_EQ(Run({"extract", "run", "--cause", whole.Summary(cause + "/id"), "--out", number}).status, 0);
    const Invocation part = Run({"verify", number});
    EXPECT_EQ(std::tuple(part.status, part.err, part.Count("missing")), std::tuple(1, "", 0));
    for (const std::string member : {"/id", "/source", "/first", "/detail", "/producer"}) {
      EXPECT_EQ(part.Summary("/causes/0" + member), whole.Summary(cause + member));
    }
    EXPECT_THAT(CellsOf(part, "exec_start", "kind", "tile"), Not(::testing::Contains("")));
    EXPECT_LE(FindFiles(dir_ / number, "*.tdump").size(), 6);
    EXPECT_LT(ReadWholeFile(dir_ / (number + "/program.json")).size(), ReadWholeFile(dir_ / "run/program.json").size());
  }
  EXPECT_THAT(Run({"verify", "1"}).out, HasSubstr("a dependency is missing"));
  EXPECT_THAT(Run({"extract", "run", "--cause", "typo", "--out", "new"}).err,
              HasSubstr("it has " + whole.Summary("/causes/0/id")));
  EXPECT_THAT(Run({"extract", "run", "--cause", whole.Summary("/causes/0/id"), "--out", "run"}).err,
              HasSubstr("not empty"));
  EXPECT_FALSE(PathExists(dir_ / "new"));
}

TEST_F(Triage, AnExtractKeepsWhatTheRoleOfAnInputRestsOn) {
  const Values right = TileValues(1);
  const Values wrong = Times(-1, right);
  TestRun run;
  run.Task(1, {}, {Tile(1, right)});
  run.Task(2, {Tile(1, right, wrong)}, {});
  std::filesystem::remove(run.PathOf(run.Task(3, {}, {Tile(2, right)}).front()));
  run.Task(4, {Tile(2, right, wrong)}, {});
  run.Task(5, {Tile(3, right, wrong)}, {});
  run.Verify();
  for (const std::string id : {"negated-2-overwritten", "negated-4-unknown", "negated-5-bad_input"}) {
    EXPECT_EQ(Dumpdiff(run.dir, {"extract", "run", "--cause", id, "--out", id}).err, "");
    EXPECT_EQ(Dumpdiff(run.dir, {"verify", id}).Summary("/causes/0/id"), id);
  }
}

// Slurm's two commands as a second cluster answers them. The merge waits in the queue for two polls.
TEST_F(Triage, SlurmJobsAreFollowedOnTheirOwnClusterWhateverSqueueIsSetToHide) {
  WriteRun("root/a", 0, Negated);
  dir_.Write("bin/sbatch", R"sh(#!/bin/bash
echo "sbatch $*" >>calls
if [[ $* == *--array* ]]; then SLURM_ARRAY_TASK_ID=0 sh "${@: -1}"; echo '7;far'; else echo "${@: -1}" >merge; echo '8;far'; fi
)sh");
  dir_.Write("bin/squeue", R"sh(#!/bin/bash
echo "squeue $* ${SQUEUE_STATES:-}" >>calls
echo 'CLUSTER: far'
if (($(grep -c squeue calls) < 3)); then echo 8; else (sleep 1.5; sh "$(cat merge)") >/dev/null 2>&1 & fi
)sh");
  const Finished job = Shell(dir_, "chmod +x bin/*; PATH=$PWD/bin:$PATH SQUEUE_STATES=R \"$0\" sweep root --slurm 1");
  EXPECT_EQ(job.status, 1) << job.err;
  EXPECT_EQ(Shell(dir_, "grep -c -e 'afterany:7 --clusters=far' -e '^squeue --clusters=far .*--jobs=8 $' calls").out,
            "4\n");
  EXPECT_EQ(Shell(dir_, "wc -l <calls").out, "5\n");
}

}  // namespace
}  // namespace dumpdiff::testing
