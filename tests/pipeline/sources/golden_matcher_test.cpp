#include "pipeline/sources/pypto/golden_matcher.h"

#include <gmock/gmock.h>
#include <tbb/parallel_for.h>

#include <filesystem>

#include "formats/pypto/dump_file.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

// Each task copies in one tile, so the goldens are the rows 1, 2, 3 and so on of the index.
class MatchedRun {
 public:
  explicit MatchedRun(const RunOptions& options = {}) : writer_(dir_.Path(), options) {}

  std::string Add(const SimulatedTask& task, int64_t row = 0, int32_t raw_magic = 1) {
    return writer_.AddTask(task, {Tile(raw_magic, TileValues(1), {}, row, 64)}, {}).front();
  }

  // By dump, in order of call-op and time: the row of its golden, or 0.
  std::vector<int64_t> Rows() {
    writer_.Finish();
    StageClock clock;
    std::vector<std::string> warnings;
    const GoldenCatalog catalog = GoldenCatalog::Load(writer_.VerifyFolder(), clock, warnings).value();
    DumpListing listing = DumpListing::List(LayoutIn(dir_.Path()).dump_folders, clock).value();
    listing.GroupByCallop(clock);
    const OptionalInput<Program> no_program;
    GoldenMatcher matcher(catalog, listing, no_program);
    std::vector<int64_t> rows(listing.Size());
    tbb::parallel_for(size_t{0}, rows.size(), [&](size_t item) {
      const Match match = matcher.Find(item, ReadDumpHeader(listing.DirectoryOf(item), listing[item].name).value());
      rows[item] = match.golden != nullptr ? match.golden->number : 0;
    });
    for (const Golden* golden : matcher.Missing()) missing.push_back(golden->number);
    return rows;
  }

  std::vector<int64_t> missing;

 private:
  TempDir dir_;
  RunWriter writer_;
};

TEST(GoldenMatcher, CallRawMagicOffsetAndLoopValuesEachTellGoldensApart) {
  MatchedRun run;
  run.Add({.callop = 9, .loops = {{"i", 0}}});
  run.Add({.callop = 7, .loops = {{"i", 1}}});
  run.Add({.callop = 7, .loops = {{"i", 0}}}, 16);
  run.Add({.callop = 7, .loops = {{"i", 0}}}, 0, 2);
  std::filesystem::remove(run.Add({.callop = 7, .loops = {{"i", 2}}}));
  run.Add({.callop = 7, .loops = {{"i", 0}}});
  EXPECT_THAT(run.Rows(), ::testing::ElementsAre(2, 3, 4, 6, 1));
  EXPECT_THAT(run.missing, ::testing::ElementsAre(5));
}

TEST(GoldenMatcher, WithoutLoopValuesTasksTakeGoldensInTheProgramsOrderNotByTime) {
  MatchedRun run({.loop_info = false});
  for (const int64_t batch : {2, 0, 1}) run.Add({.seq = batch});
  EXPECT_THAT(run.Rows(), ::testing::ElementsAre(3, 1, 2));
  EXPECT_THAT(run.missing, ::testing::IsEmpty());
}

TEST(GoldenMatcher, IfTheCountsDisagreeNothingIsGuessed) {
  MatchedRun run({.loop_info = false});
  run.Add({.seq = 0});
  std::filesystem::remove(run.Add({.seq = 1}));
  run.Add({.seq = 2});
  EXPECT_THAT(run.Rows(), ::testing::ElementsAre(0, 0));
  EXPECT_THAT(run.missing, ::testing::SizeIs(1));
}

}  // namespace
}  // namespace dumpdiff::testing
