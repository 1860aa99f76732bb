#include "pipeline/model/parallel_parts.h"

#include <gmock/gmock.h>

#include <thread>

namespace dumpdiff::testing {
namespace {

TEST(ParallelParts, VisitEachNumberOnceWhetherOrNotTheyAreTimed) {
  for (const bool is_timed : {false, true}) {
    StageClock clock(is_timed);
    const StageClock::Scope whole(clock, Stage::kLinkIndex);
    std::vector<int> visits = LargeVector<int>(100001);
    ForEachInParallel(visits.size(), 100, [&](size_t number) { ++visits[number]; });
    EXPECT_EQ(visits, std::vector<int>(100001, 1));
  }
}

TEST(ParallelParts, AreChargedToTheParallelStageBesideTheirOwn) {
  StageClock clock(true);
  {
    const StageClock::Scope whole(clock, Stage::kFinishRun);
    ForEachInParallel(8, 1, [](size_t /*number*/) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
  }
  EXPECT_GE(clock.Seconds(Stage::kTrace), 0.008);
  EXPECT_EQ(clock.Seconds(Stage::kParseIndex), 0);
}

}  // namespace
}  // namespace dumpdiff::testing
