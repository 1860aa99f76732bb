#include "nightly_job.h"

#include "formats/text/strings.h"

namespace dumpdiff::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using History = NightlyJob;

Fault Plus(double offset) {
  return [offset](double value) { return value + offset; };
}

Cells FailingChanges(const Invocation& job) { return CellsOf(job, "change", "verdict", "FAIL"); }

TEST_F(History, ARunIsLostUntilItReturnsIsWaivedOrIsForgotten) {
  for (int night = 0; night <= 34; ++night) {
    WriteRun(fmt::format("night{}/stays", night), night);
    if (night <= 4 && night != 1) WriteRun(fmt::format("night{}/goes", night), night, {}, 1);
    if (night == 2) std::filesystem::remove_all(dir_ / "night2/goes/dump_tensor_30419");
    const bool waived = night == 6;
    const Invocation job = Nightly(night, waived ? Waiving("run = 'go*'") : std::vector<std::string>());
    const bool lost = night == 1 || night == 2 || (night > 4 && night < 34);
    EXPECT_EQ(job.status, lost && !waived ? 2 : 0) << night;
    EXPECT_EQ(job.out.find("Lost: goes: ") != std::string::npos, lost) << night;
    EXPECT_EQ(job.Summary("/lost") != "[]", lost) << night;
  }
}

TEST_F(History, ANightWithoutAnyRunIsNewsToo) {
  WriteRun("night0/run", 0);
  Nightly(0);
  CreateFolder(dir_ / "night1");
  EXPECT_EQ(Nightly(1).status, 2);
  EXPECT_THAT(News(), HasSubstr("Lost: `run`"));
}

TEST_F(History, ADeviceOrAnNpuOutputThatIsGoneIsLostAndFixesNothing) {
  for (const int night : {0, 1}) WriteRun(fmt::format("night{}/run", night), night);
  Shell(dir_, "cp -r night0/run/dump_tensor_30417/device_{0,1}");
  WriteCase("night0/case", 0, 1);
  WriteCase("night1/case", 1, 0, {"cpu", "gpu"});
  Nightly(0);
  const Invocation job = Nightly(1);
  EXPECT_EQ(CellsOf(job, "run", "verdict", "ERROR"), (Cells{"case", "run"}));
  EXPECT_EQ(job.Summary("/changes/fixed"), "0");
}

TEST_F(History, AnotherTryOfANightGivesItsResultsAgainEvenFromACopyOrAfterLaterNights) {
  const auto rows = [&] { return ReadWholeFile(dir_ / "results/results.csv.zst"); };
  for (const int night : {0, 1, 2}) {
    WriteRun(fmt::format("night{}/breaks", night), night, night > 0 ? Negated : Fault());
    WriteRun(fmt::format("night{}/heals", night), night, night == 0 ? Negated : Fault(), 1);
  }
  std::vector<std::string> first_tries;
  for (const int night : {0, 1, 2}) {
    EXPECT_EQ(Nightly(night).status, night < 2 ? 1 : 0);
    first_tries.push_back(rows());
    Nightly(night, {"--only", "*input0*"});
    EXPECT_EQ(Nightly(night).status, night < 2 ? 1 : 0);
    EXPECT_TRUE(rows() == first_tries.back()) << night;
  }
  Shell(dir_, "cp -r night1 night7");
  EXPECT_EQ(Nightly(7).status, 1);
  EXPECT_TRUE(rows() == first_tries[1]);
  EXPECT_EQ(FailingChanges(Nightly(2)), Cells{"still_failing"});
}

TEST_F(History, ExecutingALostRunAgainDoesNotMakeTheNightsOtherFailuresOld) {
  for (const char* run : {"night0/a", "night0/b"}) WriteRun(run, 0, {}, run[7] - 'a');
  Nightly(0);
  WriteRun("night1/a", 1, Negated);
  EXPECT_EQ(Nightly(1).status, 2);
  WriteRun("night1/b", 2, {}, 1);
  EXPECT_EQ(Nightly(1).status, 1);
}

TEST_F(History, InARootThatKeepsOldRunsTheirFailuresGrowOld) {
  WriteRun("night0/output_20260101_010000_000001_7_host", 0, Negated);
  EXPECT_EQ(Nightly(0).status, 1);
  WriteRun("night0/output_20260102_010000_000001_8_host", 1);
  const Invocation job = Nightly(0);
  EXPECT_EQ(job.status, 0);
  EXPECT_THAT(job.out, HasSubstr("1 run not executed again"));
}

TEST_F(History, AnAbortedNightMakesNoFailureNewAndNoneFixed) {
  int night = 0;
  for (const size_t kept : {SIZE_MAX, size_t{4}, SIZE_MAX, size_t{0}, size_t{20}, SIZE_MAX}) {
    const std::string run = fmt::format("night{}/run", night);
    WriteDemo(dir_, run, {"--night", std::to_string(night), "--fault", "negated:scale0:3"});
    if (kept != SIZE_MAX) StopEarly(run, kept);
    const Invocation job = Nightly(night);
    EXPECT_EQ(job.status, night == 0 ? 1 : kept == SIZE_MAX ? 0 : 2);
    EXPECT_EQ(job.Summary("/changes/fixed"), "0") << night;
    EXPECT_EQ(job.Summary("/changes/still_failing"), night++ == 0 ? "0" : job.Summary("/counts/fail"));
  }
}

TEST_F(History, DatedRunsAreToldApartByTheirContentAndKeepTheirTestNames) {
  const auto write = [&](int night, int64_t model) {
    WriteRun(fmt::format("night{0}/output_2026010{0}_0{1}0000_000001_7_host", night, model), night,
             model == 1 ? Negated : Fault(), model);
  };
  for (const int64_t model : {0, 1, 2}) write(1, model);
  const Cells keys = CellsOf(Nightly(1), "key", "verdict", "FAIL");
  for (const int64_t model : {1, 2}) write(2, model);
  const Invocation job = Nightly(2);
  EXPECT_EQ(FailingChanges(job), Cells{"still_failing"});
  EXPECT_EQ(CellsOf(job, "change", "verdict", "PASS"), Cells{""});
  EXPECT_EQ(CellsOf(job, "key", "verdict", "FAIL"), keys);
  EXPECT_EQ(job.Summary("/lost/0/run"), "output_20260101_000000_000001_7_host");
  EXPECT_THAT(ReadWholeFile(dir_ / "results/junit.xml"),
              HasSubstr("<testsuite name=\"#2\" tests=\"3\" failures=\"2\""));
}

TEST_F(History, ARunWithOtherRowsIsNoRenamedRun) {
  WriteRun("night0/old", 0, Negated);
  WriteRun("night1/new", 1, Negated, 1);
  Nightly(0);
  const Invocation job = Nightly(1);
  EXPECT_EQ(std::pair(job.status, FailingChanges(job)), std::pair(2, Cells{"new_failure"}));
}

TEST_F(History, AFailureIsWorseWithAnotherSymptomOrTenTimesTheErrorThatWasLastReported) {
  const std::vector<std::pair<Fault, std::string>> nights = {{Plus(0.5), ""},
                                                             {Plus(0.5), "still_failing"},
                                                             {Plus(2), "still_failing"},
                                                             {Plus(6), "worse"},
                                                             {Plus(7), "still_failing"},
                                                             {Negated, "worse"},
                                                             {[](double) { return NAN; }, "worse"}};
  for (int night = 0; night < std::ssize(nights); ++night) {
    WriteRun(fmt::format("night{}/run", night), night, nights[night].first);
    const Invocation job = Nightly(night);
    EXPECT_EQ(CellsOf(job, "change", "role", "origin"), Cells{nights[night].second}) << night;
    EXPECT_EQ(job.status, nights[night].second == "still_failing" ? 0 : 1) << night;
  }
}

TEST_F(History, AnOlderVersionsNamesMakeNothingNewOrWorse) {
  for (const int night : {0, 1}) WriteRun(fmt::format("night{}/run", night), night, Negated);
  for (const char* name : {"unknown", "scaled", "forgotten_name"}) {
    std::filesystem::remove_all(dir_ / "results");
    Nightly(0);
    // Without its digests, the folder is one from before the history.
    Shell(dir_, fmt::format(
                    "cd results; sed -i s/_digest/_other/ summary.json; zstd -dc results.csv.zst | sed s/negated/{}/g "
                    "| zstd >edited; mv edited results.csv.zst",
                    name));
    EXPECT_EQ(FailingChanges(Nightly(1)), Cells{"still_failing"}) << name;
  }
}

TEST_F(History, ADamagedHistoryIsRefusedRatherThanForgotten) {
  WriteRun("night0/run", 0);
  Nightly(0);
  std::filesystem::resize_file(dir_ / "results/history.dumpdiff", 0);
  EXPECT_THAT(Nightly(0).err, HasSubstr("results/history.dumpdiff: it is damaged"));
  std::filesystem::remove(dir_ / "results/history.dumpdiff");
  EXPECT_EQ(Nightly(0).status, 2);
}

TEST_F(History, KeysThatNoNightHasAnyMoreAreDropped) {
  std::vector<uintmax_t> sizes;
  for (int night = 0; night < 100; ++night) {
    for (const char* side : {"golden", "tested"}) {
      std::filesystem::remove_all(dir_ / side);
      dir_.Write(fmt::format("{}/{}.txt", side, StableHash(std::to_string(night))), "1\n");
      dir_.Write(fmt::format("{}/z.txt", side), side[0] == 'g' ? "1\n" : "2\n");
    }
    Date("tested", night);
    ASSERT_EQ(Run({"diff", "golden", "tested", "--baseline", "dumpdiff-out", "--fail-on", "new"}).status,
              night == 0 ? 1 : 0);
    sizes.push_back(std::filesystem::file_size(dir_ / "dumpdiff-out/history.dumpdiff"));
  }
  EXPECT_LT(sizes.back(), sizes[45] * 5 / 4);
}

class Month : public NightlyJob {
 protected:
  static constexpr int kAbortedNight = 12;
  static constexpr int kRenamingNight = 17;

  void WriteNight(int night) const {
    const std::string root = fmt::format("night{}/", night);
    const bool flakes = night == 3 || night == 6 || night == 14 || night == 15;
    WriteRun(root + "flaky", night, flakes ? Negated : Fault());
    WriteRun(root + "creeping", night, Plus(2e-5 * std::pow(1.05, night)), 1);
    WriteRun(root + "steady", night, Plus(2e-5 * (1 + 0.2 * (night % 3))), 2);
    WriteRun(root + (night < kRenamingNight ? "mlp" : "ffn"), night,
             night < 9 || night >= 27 ? Fault() : Plus(night < 22 ? 0.5 : 8), 3);
    if (night != kAbortedNight) return;
    StopEarly(root + "mlp", 1);
    std::filesystem::remove_all(dir_ / (root + "steady"));
    Date(root, night);
  }

  // The news without its waivers, headline and last line.
  std::string Items() const { return Shell(dir_, "grep '^- ' results/summary.md").out; }

  Invocation InShards(int night) const {
    for (const std::string shard : {"0", "1", "2"}) {
      const std::vector<std::string> words = {
          "sweep",  fmt::format("night{}", night), "--shard", shard + "/3", "--out", "shard" + shard, "--baseline",
          "results"};
      Run(words);
      Run(words, {"--resume"});
    }
    return Run({"merge", "shard0", "shard1", "shard2", "--out", "results", "--fail-on", "new"});
  }
};

TEST_F(Month, GivesTheRightNewsOnEachMorning) {
  const std::map<int, std::pair<int, std::string>> news = {
      {3, {1, "- New: `flaky`: `negated in kernel 1 (ADD)`: 1 origin, 2 inherited, 3 newly failing\n"}},
      {4, {0, "- Fixed: `flaky`: 3 rows\n"}},
      {9, {1, "- New: `mlp`: `offset in kernel 1 (ADD)`: 1 origin, 2 inherited, 3 newly failing\n"}},
      {kAbortedNight,
       {2,
        "- Lost: `steady`: `it is not there; it was last seen on 2026-01-12`\n- Trouble: `mlp`: only 8.3% was "
        "compared\n"}},
      {22, {1, "- Worse: `ffn`: `offset in kernel 1 (ADD)`: 1 origin, 2 inherited, 3 worse\n"}},
      {27, {0, "- Fixed: `ffn`: 3 rows\n"}}};
  for (int night = 0; night < 31; ++night) {
    SCOPED_TRACE(fmt::format("night {}", night));
    WriteNight(night);
    const auto [status, items] = news.contains(night) ? news.at(night) : std::pair(0, "");
    for (int tries = night == 9 || night == 22 ? 2 : 1; tries > 0; --tries) {
      const Invocation job = night % 2 == 1 ? InShards(night) : Nightly(night);
      EXPECT_EQ(job.status, status);
      EXPECT_EQ(Items(), items);
      EXPECT_THAT(News(), ::testing::StartsWith(fmt::format("## dumpdiff sweep, 2026-01-{:02}: ", night + 1)));
      EXPECT_EQ(CellsOf(job, "run", "change", "drifted"), night >= 16 ? Cells{"creeping"} : Cells());
      const bool flaky = night == 6 || night == 7 || (night >= 14 && night <= 16);
      EXPECT_EQ(CellsOf(job, "run", "change", "flaky"), flaky ? Cells{"flaky"} : Cells());
      const bool known = night > 9 && night < 27 && night != kAbortedNight && night != 22;
      EXPECT_EQ(News().find("3 still failing (since 2026-01-10)") != std::string::npos, known);
      if (night != 15) continue;
      EXPECT_EQ(CellsOf(job, "failing_share", "change", "flaky"), Cells{"0.25"});
      EXPECT_THAT(job.out, AllOf(HasSubstr("3 flaky (failing on 25% of nights)"), Not(HasSubstr("[[waiver]]"))));
    }
  }
}

}  // namespace
}  // namespace dumpdiff::testing
