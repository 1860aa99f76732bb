#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "pipeline/trace/causes.h"
#include "pipeline/trace/roles.h"

namespace dumpdiff::testing {
namespace {

constexpr Value kRightValue{ValueState::kRight};
constexpr Value kWrongValue{ValueState::kWrong, Symptom::kScaled};

// Value 0 is written, value 1 is a read of it, and value 2 is the reader's output.
std::vector<Lineage> OfTwoSteps(const Value& written, Read read, const Value& input = kWrongValue) {
  read.value = 1;
  read.writers = {0};
  return TraceRoles({{written, input, kWrongValue}, {""}, {{{}, {{0}}}, {{read}, {{2}}}}});
}

TEST(Roles, AWrongInputGetsTheRoleThatItsEdgeAllows) {
  EXPECT_EQ(OfTwoSteps(kWrongValue, {})[1].role, Role::kInherited);
  EXPECT_EQ(OfTwoSteps(kRightValue, {.changed_in_memory = true})[1].role, Role::kOverwritten);
  EXPECT_EQ(OfTwoSteps(kRightValue, {.changed_in_memory = true, .late_writer = 0})[1].role, Role::kReadEarly);
  EXPECT_EQ(OfTwoSteps(kRightValue, {.partly_unwritten = true})[1].role, Role::kBadInput);
  EXPECT_EQ(OfTwoSteps(kRightValue, {.writer_unknown = true, .changed_in_memory = true})[1].role, Role::kUnknown);
  EXPECT_EQ(OfTwoSteps({ValueState::kNotCompared}, {.partly_unwritten = true})[1].role, Role::kUnknown);
  EXPECT_EQ(OfTwoSteps(kRightValue, {.changed_in_memory = true})[2].root, 1);
}

TEST(Roles, AnOriginWhoseInputWasSkippedSaysSo) {
  const std::vector<Lineage> lineages = OfTwoSteps(kRightValue, {}, {ValueState::kNotCompared});
  EXPECT_EQ(lineages[2].role, Role::kOrigin);
  EXPECT_TRUE(lineages[2].skipped_input);
}

TEST(Roles, OutliersThatPassExplainAFewWrongElementsButNoPattern) {
  const Value outliers{.state = ValueState::kOutliers, .largest_error = 1};
  const auto root_of = [&](Symptom symptom) {
    const Value output{.state = ValueState::kWrong, .symptom = symptom, .rms_error = 1};
    return TraceRoles({{outliers, outliers, output}, {""}, {{{}, {{0}}}, {{{1, {0}}}, {{2}}}}})[2].root;
  };
  EXPECT_EQ(root_of(Symptom::kSparse), 0);
  EXPECT_EQ(root_of(Symptom::kScaled), 2);
}

TEST(Roles, AWrongWholeOfRightPartsIsAnOrigin) {
  const auto role_of_whole = [](const Value& part) {
    return TraceRoles({{part, kWrongValue}, {""}, {{{}, {{0}}}}, {{1, {0}}}})[1].role;
  };
  EXPECT_EQ(role_of_whole(kRightValue), Role::kOrigin);
  EXPECT_EQ(role_of_whole(kWrongValue), Role::kInherited);
}

// A random graph of steps in levels. Some steps with right inputs are faulty, and most readers pass an error on.
struct PlantedFlow {
  explicit PlantedFlow(uint64_t seed) : random(seed) {
    std::vector<size_t> readable;
    for (size_t level = 0; level < 6; ++level) {
      level_starts.push_back(flow.steps.size());
      for (size_t step = random() % 8; step < 8; ++step) AddStep(readable);
      for (const Step& step : std::span(flow.steps).subspan(level_starts.back()))
        readable.push_back(step.writes[0].value);
    }
    level_starts.push_back(flow.steps.size());
  }

  size_t AddValue(const std::set<size_t>& origins) {
    flow.values.push_back(origins.empty() ? kRightValue : kWrongValue);
    flow.values.back().time = flow.values.size();
    reached_from.push_back(origins);
    return flow.values.size() - 1;
  }

  void AddStep(const std::vector<size_t>& readable) {
    Step step;
    std::set<size_t> origins;
    for (size_t inputs = readable.empty() ? 0 : 1 + random() % 3; inputs > 0; --inputs) {
      const std::vector<size_t> writers = {readable[random() % readable.size()], readable[random() % readable.size()]};
      std::set<size_t> of_input = reached_from[writers[0]];
      of_input.insert(reached_from[writers[1]].begin(), reached_from[writers[1]].end());
      step.reads.push_back({AddValue(of_input), writers});
      origins.merge(of_input);
    }
    if (origins.empty() && random() % 6 == 0) {
      origins = {flow.values.size()};
    } else if (random() % 4 == 0) {
      origins.clear();
    }
    step.writes.push_back({AddValue(origins)});
    flow.steps.push_back(std::move(step));
  }

  // Renumbers the values and reorders whatever has no order. Each value keeps its time.
  void Shuffle() {
    std::vector<size_t> number(flow.values.size());
    std::iota(number.begin(), number.end(), 0);
    std::shuffle(number.begin(), number.end(), random);
    const std::vector<Value> values = flow.values;
    for (size_t value = 0; value < values.size(); ++value) flow.values[number[value]] = values[value];
    for (Step& step : flow.steps) {
      step.writes[0].value = number[step.writes[0].value];
      for (Read& read : step.reads) read = {number[read.value], {number[read.writers[1]], number[read.writers[0]]}};
      std::shuffle(step.reads.begin(), step.reads.end(), random);
    }
    for (size_t level = 1; level < level_starts.size(); ++level) {
      std::shuffle(flow.steps.begin() + level_starts[level - 1], flow.steps.begin() + level_starts[level], random);
    }
  }

  // By time, the role and cause of each wrong value. Its kernel is named after its time.
  std::map<uint64_t, std::pair<Role, std::string>> Blames() const {
    std::vector<HeldRow> rows;
    for (size_t value = 0; value < flow.values.size(); ++value) {
      if (flow.values[value].state != ValueState::kWrong) continue;
      rows.emplace_back(
          Row{{.kernel = Kernel{flow.values[value].time}}, {.diagnosis = {Symptom::kScaled}}, {}, {}, value});
    }
    const Tracing tracing = dumpdiff::Trace(flow, rows);
    EXPECT_TRUE(
        std::ranges::is_sorted(tracing.causes, {}, [](const Cause& cause) { return std::stoi(cause.func_hash); }));
    std::map<uint64_t, std::pair<Role, std::string>> blames;
    for (const HeldRow& row : rows) blames[*row.kernel] = {row.role, *row.cause};
    return blames;
  }

  std::mt19937_64 random;
  Dataflow flow{.sites = {""}};
  std::vector<std::set<size_t>> reached_from;  // by value: the origins whose errors it holds
  std::vector<size_t> level_starts;
};

TEST(Tracing, EveryPlantedOriginIsFoundAndEveryOtherErrorInheritsFromTheEarliest) {
  int origins = 0;
  for (uint64_t seed = 0; seed < 500; ++seed) {
    const PlantedFlow planted(seed);
    for (const auto& [time, blame] : planted.Blames()) {
      const size_t earliest = *planted.reached_from[time - 1].begin();
      origins += earliest == time - 1 ? 1 : 0;
      ASSERT_EQ(blame.first, earliest == time - 1 ? Role::kOrigin : Role::kInherited) << "seed " << seed;
      ASSERT_EQ(blame.second, fmt::format("scaled-{}", earliest + 1)) << "seed " << seed;
    }
  }
  EXPECT_GT(origins, 500);
}

TEST(Tracing, TheOrderOfArrivalChangesNothing) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    PlantedFlow planted(seed);
    const auto expected = planted.Blames();
    planted.Shuffle();
    ASSERT_EQ(planted.Blames(), expected) << "seed " << seed;
  }
}

}  // namespace
}  // namespace dumpdiff::testing
