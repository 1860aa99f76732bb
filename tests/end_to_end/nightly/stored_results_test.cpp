// What users stored with a release must open in every later one. Never rewrite these archives; add one for a new
// format.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

// The archive has two runs in root/, of which `bad` fails, rules.toml, and what verify and sweep made of them.
class StoredFormat1 : public ::testing::Test {
 protected:
  StoredFormat1() { dir_.Unpack("stored/format-1.tar.gz"); }

  TempDir dir_;
};

void ExpectNothingChanged(const Invocation& job) {
  EXPECT_EQ(job.status, 0) << job.err;
  EXPECT_GT(job.Count("fail"), 0);
  EXPECT_EQ(job.Summary("/changes/still_failing"), job.Summary("/counts/fail"));
  for (const std::string change : {"new_failure", "fixed", "drifted", "added", "vanished"}) {
    EXPECT_EQ(job.Summary("/changes/" + change), "0") << change;
  }
}

TEST_F(StoredFormat1, ResultsOfVerifyServeAsABaseline) {
  ExpectNothingChanged(Dumpdiff(dir_, {"verify", "root/bad", "--baseline", "verified", "--fail-on", "new"}));
}

TEST_F(StoredFormat1, ShardsMergeAndTheResultServesAsABaselineUnderTheStoredRules) {
  const Invocation merge = Dumpdiff(dir_, {"merge", "shard-0", "shard-1", "--out", "merged"});
  EXPECT_EQ(merge.status, 1) << merge.err;
  EXPECT_EQ(merge.Summary("/causes/0/symptom"), "scaled");
  const Invocation sweep =
      Dumpdiff(dir_, {"sweep", "root", "--rules", "rules.toml", "--baseline", "merged", "--fail-on", "new"});
  ExpectNothingChanged(sweep);
  EXPECT_GT(sweep.Count("waived"), 0);
  EXPECT_EQ(sweep.Summary("/counts"), merge.Summary("/counts"));
}

TEST_F(StoredFormat1, AFolderIsOneNightOfHistoryWithItsRunsAndTheirRows) {
  ASSERT_EQ(
      Dumpdiff(dir_, {"merge", "shard-0", "shard-1", "--out", "merged"}).Results().Only("role", "origin").at("owner"),
      "");
  Shell(dir_, "mv root/bad root/renamed; rm -r root/good");
  const Invocation sweep = Dumpdiff(dir_, {"sweep", "root", "--baseline", "merged"});
  EXPECT_EQ(sweep.Summary("/lost/0/run"), "good");
  EXPECT_EQ(sweep.Summary("/changes/still_failing"), sweep.Summary("/counts/fail"));
}

// By run: each value of its stored summary, under its JSON pointer.
std::map<std::string, nlohmann::json> StoredSummaries(const TempDir& dir, const std::string& folders) {
  std::map<std::string, nlohmann::json> summaries;
  std::istringstream lines(Shell(dir, fmt::format("zstd -dc {}/runs.jsonl.zst", folders)).out);
  for (std::string line; std::getline(lines, line);) {
    const nlohmann::json summary = nlohmann::json::parse(line)["summary"];
    if (!summary.is_null()) summaries[summary["name"]] = summary.flatten();
  }
  return summaries;
}

TEST_F(StoredFormat1, AMergeKeepsEveryValueThatTheShardsStored) {
  ASSERT_EQ(Dumpdiff(dir_, {"merge", "shard-0", "shard-1", "--out", "merged"}).status, 1);
  const auto stored = StoredSummaries(dir_, "shard-?");
  const auto merged = StoredSummaries(dir_, "merged");
  ASSERT_EQ(stored.size(), 2);
  for (const auto& [run, values] : stored) {
    for (const auto& [pointer, value] : values.items())
      EXPECT_EQ(merged.at(run).value(pointer, nlohmann::json()), value) << pointer;
  }
}

// The archive has `results` after the nights 0 to 3, on the odd ones of which `flaky` fails and on the last of which
// `gone` is lost; the inputs of night 4, on which `flaky` passes; and the two shards of that night.
TEST(StoredHistory1, ServesAsABaselineAndItsShardsMerge) {
  const TempDir dir;
  dir.Unpack("stored/history-1.tar.gz");
  const Invocation merge = Dumpdiff(dir, {"merge", "shard-0", "shard-1", "--baseline", "results", "--out", "merged"});
  for (const Invocation& job : {merge, Dumpdiff(dir, {"sweep", "night4", "--baseline", "results", "--out", "next"}),
                                Dumpdiff(dir, {"sweep", "night4", "--baseline", "merged", "--out", "again"})}) {
    EXPECT_EQ(job.Summary("/lost/0/run"), "gone");
    const std::vector<CsvRow> flaky = job.Results().Where("change", "flaky");
    EXPECT_EQ(flaky.at(0).at("failing_share"), "0.4");
    EXPECT_EQ(job.Summary("/changes/still_failing"), job.Summary("/counts/fail"));
    EXPECT_GT(job.Count("fail"), 0);
  }
}

}  // namespace
}  // namespace dumpdiff::testing
