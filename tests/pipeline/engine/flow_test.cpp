#include "pipeline/engine/flow.h"

#include <gmock/gmock.h>
#include <tbb/parallel_for.h>

#include <atomic>
#include <future>
#include <thread>

#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::ElementsAre;

// Each item is a pair of two values, of which the tested one is doubled in the `wrong` items.
class ListedPairs : public Source {
 public:
  ListedPairs(const std::string& name, size_t items, std::set<size_t> wrong = {})
      : Source(name), items_(items), wrong_(std::move(wrong)) {}

  Status List() override { return listed; }
  Plan Group() override { return {items_}; }
  void DecodeAndPair(Item& item) override {
    on_item(item.number);
    const double factor = wrong_.contains(item.number) ? 2 : 1;
    item.pairs.push_back({{.name = std::to_string(item.number), .key = std::to_string(item.number / 2)},
                          MakeTensor(ElementType::kFloat32, {2}, {1, 3}),
                          MakeTensor(ElementType::kFloat32, {2}, {factor, 3 * factor})});
  }
  Review Conclude(std::span<const HeldRow> held) override { return conclude(held); }

  Status listed;
  std::function<void(size_t)> on_item = [](size_t) {};
  std::function<Review(std::span<const HeldRow>)> conclude = [](std::span<const HeldRow>) { return Review(); };

 private:
  size_t items_;
  std::set<size_t> wrong_;
};

class LineSink : public RowSink {
 public:
  EncodedPage Encode(std::string_view /*run*/, const dumpdiff::Page& page) const override {
    std::string lines;
    for (const Row& row : page.rows) lines += fmt::format("{} {} {}\n", row.key, NameOf(row.verdict), NameOf(row.role));
    return {lines};
  }
  void Write(const EncodedPage& page) override { text += page[0]; }
  void EndRun(RunSummary& run) override { text += "end of " + run.name + '\n'; }

  std::string text;
};

// Writes how many rows and bytes of details each page has.
class PageSizeSink : public LineSink {
 public:
  void AddDetails(std::string_view /*run*/, const Row& /*row*/, std::string& details) const override {
    details.append(9000, 'x');
  }
  EncodedPage Encode(std::string_view /*run*/, const dumpdiff::Page& page) const override {
    return {fmt::format("{} {}\n", page.rows.size(), page.details.size())};
  }
};

class Flow : public ::testing::Test {
 protected:
  ListedPairs& Add(const std::string& name, size_t items, const std::set<size_t>& wrong = {}) {
    return static_cast<ListedPairs&>(*sources_.emplace_back(std::make_unique<ListedPairs>(name, items, wrong)));
  }

  template <typename Sink = LineSink>
  std::string Written(int threads = 4) {
    Sink sink;
    options_.sinks = {&sink};
    WithThreads(threads, [&] { runs_ = RunFlow(std::exchange(sources_, {}), context_, options_); });
    return sink.text;
  }

  StageClock clock_;
  Judge judge_{{.rule = {"allclose"}}, clock_};
  FlowContext context_{judge_, clock_};
  FlowOptions options_;
  Sources sources_;
  std::vector<RunSummary> runs_;
};

TEST_F(Flow, RunsComeInOrderWithNumberedKeysAndWrongRowsLast) {
  Add("a", 3, {0});
  Add("empty", 0);
  Add("b", 1);
  EXPECT_EQ(Written(), "a|0#2 PASS \na|1 PASS \na|0 FAIL \nend of a\nend of empty\nb|0 PASS \nend of b\n");
  EXPECT_EQ(runs_[0].counts.fail, 1);
  EXPECT_EQ(runs_[0].causes.at(0).symptom, "scaled");
}

TEST_F(Flow, TheNumberOfThreadsChangesNothing) {
  const auto written = [&](int threads) {
    for (size_t run = 0; run < 40; ++run) Add(std::to_string(run), run * run % 700, {run, 3 * run});
    return Written(threads);
  };
  const std::string serial = written(1);
  EXPECT_GT(std::ranges::count(serial, '\n'), 10000);
  EXPECT_TRUE(written(7) == serial);
}

TEST_F(Flow, PagesEndAtTheSameRowsWhateverTheSizeOfABatch) {
  const auto pages = [&](int threads) {
    std::set<size_t> wrong;
    for (size_t item = 0; item < 3000; item += 7) wrong.insert(item);
    Add("a", 3000, wrong);
    return Written<PageSizeSink>(threads);
  };
  const std::string in_large_batches = pages(1);
  EXPECT_THAT(in_large_batches, ::testing::HasSubstr(" 270000\n"));
  EXPECT_EQ(pages(7), in_large_batches);
}

TEST_F(Flow, ASourcesDataflowGivesRolesEvenToRowsWhoseOriginIsNotShown) {
  Add("a", 3, {0, 2}).conclude = [](std::span<const HeldRow> held) {
    Review review{.flow = {std::vector<Value>(3), {""}, {{{}, {{0}}}, {{}, {{.value = 2, .unseen_sources = {0}}}}}}};
    review.flow.writer_groups = {{.writers = {0}}};
    for (const HeldRow& row : held) review.flow.values[row.item] = {row.state, row.symptom};
    return review;
  };
  context_.only = {"2"};
  EXPECT_EQ(Written(), "a|1 FAIL inherited\nend of a\n");
}

TEST_F(Flow, ARunThatIsBeingTracedDoesNotHoldUpTheNext) {
  std::promise<void> second_traced;
  bool waited_in_vain = false;
  Add("slow", 1).conclude = [&](std::span<const HeldRow>) {
    waited_in_vain = second_traced.get_future().wait_for(std::chrono::minutes(1)) == std::future_status::timeout;
    return Review();
  };
  Add("long", 5000).conclude = [&](std::span<const HeldRow>) {
    second_traced.set_value();
    return Review();
  };
  EXPECT_THAT(Written(), ::testing::StartsWith("slow|0 PASS \nend of slow\nlong|0 "));
  EXPECT_FALSE(waited_in_vain);
}

TEST_F(Flow, SummariesAreShortenedInOrderAndThenEncodedSideBySide) {
  struct SummarySink : RowSink {
    void Shorten(RunSummary& run) override { run.notes = {std::to_string(shortened++)}; }
    void EncodeSummary(size_t number, RunSummary& run) const override {
      if (number == 1) second_encoded.set_value();
      const bool overlaps =
          number > 0 || second_encoded.get_future().wait_for(std::chrono::minutes(1)) == std::future_status::ready;
      run.notes.push_back(fmt::format("encoded {}{}", number, overlaps ? "" : " alone"));
    }
    void EndRun(RunSummary& run) override { ended.push_back(run.name + run.notes.at(0) + run.notes.at(1)); }

    int shortened = 0;
    mutable std::promise<void> second_encoded;
    std::vector<std::string> ended;
  } sink;
  Add("a", 100);
  Add("b", 1);
  options_.sinks = {&sink};
  WithThreads(4, [&] { RunFlow(std::move(sources_), context_, options_); });
  EXPECT_THAT(sink.ended, ElementsAre("a0encoded 0", "b1encoded 1"));
}

TEST_F(Flow, ASourceThatCannotBeListedIsARefusalOrInASweepOneRow) {
  Add("broken", 9).listed = Fail("no index");
  EXPECT_THROW(Written(), Refusal);
  options_.survives_broken_source = true;
  Add("broken", 9).listed = Fail("no index");
  Add("sound", 1);
  EXPECT_EQ(Written(), "broken|run ERROR \nend of broken\nsound|0 PASS \nend of sound\n");
  EXPECT_THAT(runs_[0].first_errors, ElementsAre(::testing::Field(&RowBrief::reason, "no index")));
}

TEST_F(Flow, AnExceptionInOneRunCutsNoLoopOfAnotherShort) {
  std::promise<void> tracing;
  std::promise<void> throwing;
  std::atomic<int> turns = 0;
  Add("traced", 1).conclude = [&](std::span<const HeldRow>) {
    tracing.set_value();
    throwing.get_future().wait_for(std::chrono::minutes(1));
    std::this_thread::sleep_for(std::chrono::milliseconds(200));  // for the exception to reach the graph
    tbb::parallel_for(0, 100, [&](int) { ++turns; });
    return Review();
  };
  Add("broken", 1).conclude = [&](std::span<const HeldRow>) -> Review {
    tracing.get_future().wait_for(std::chrono::minutes(1));
    throwing.set_value();
    throw std::length_error("planted");
  };
  EXPECT_THROW(Written(), std::length_error);
  EXPECT_EQ(turns, 100);
}

TEST_F(Flow, AnExceptionInAnyItemEndsTheJob) {
  Add("a", 2000).on_item = [](size_t item) {
    if (item == 1500) throw std::length_error("planted");
  };
  EXPECT_THROW(Written(), std::length_error);
}

}  // namespace
}  // namespace dumpdiff::testing
