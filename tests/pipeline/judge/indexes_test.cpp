// The structures that spare a search through everything, each against that search.
#include <gmock/gmock.h>

#include <random>

#include "formats/text/strings.h"
#include "pipeline/judge/latest_writes.h"
#include "pipeline/judge/selector_index.h"
#include "pipeline/sources/pypto/grouped_writes.h"
#include "pipeline/sources/pypto/loop_lookup.h"

namespace dumpdiff::testing {
namespace {

// Each extent is divided by a number up to `shrinking`.
Box RandomBoxIn(const Shape& shape, uint64_t shrinking, std::mt19937_64& random) {
  Box box;
  for (const int64_t extent : shape) {
    box.offset.push_back(static_cast<int64_t>(random() % extent));
    const uint64_t length = random() % (extent - box.offset.back());
    box.extent.push_back(1 + static_cast<int64_t>(length / (1 + random() % shrinking)));
  }
  return box;
}

// Returns the entries that the group and its parts hold, without the parts that were seen before.
size_t AddWriters(const WriterGroup& group, std::set<size_t>& writers, std::set<const WriterGroup*>& seen) {
  writers.insert(group.writers.begin(), group.writers.end());
  size_t entries = group.writers.size() + group.parts.size();
  for (const auto& part : group.parts) entries += seen.insert(part.get()).second ? AddWriters(*part, writers, seen) : 0;
  return entries;
}

TEST(BoxIndex, FindsBoxesThatOverlapEachOtherAndNoneOfAnotherRank) {
  const Shape shape = {20, 9};
  std::mt19937_64 random(3);
  BoxIndex index;
  index.Add({999, Box::Whole({20})});
  std::vector<Box> boxes;
  for (size_t item = 0; item < 300; ++item) {
    index.Add({item, boxes.emplace_back(RandomBoxIn(shape, 3, random))});
    const Box asked = RandomBoxIn(shape, 3, random);
    std::set<size_t> found;
    for (const Piece* piece : index.Overlapping(asked)) found.insert(piece->item);
    std::set<size_t> expected;
    for (size_t each = 0; each <= item; ++each) {
      if (Overlap(boxes[each], asked)) expected.insert(each);
    }
    ASSERT_EQ(found, expected);
    ASSERT_EQ(index.Find(asked) != nullptr, std::ranges::count(boxes, asked) > 0);
  }
}

TEST(GroupedWrites, NameJustTheLastWritersWhileTheMemoryIsWrittenAgain) {
  for (const Shape& shape : {Shape{700}, Shape{64, 32}, Shape{9, 40, 11}}) {
    std::mt19937_64 random(4);
    GroupedWrites writes;
    size_t with_parts = 0;
    for (size_t item = 0; item < 600; ++item) {
      writes.Write(item, RandomBoxIn(shape, 400, random));
      const Box asked = item % 3 == 0 ? Box::Whole(shape) : RandomBoxIn(shape, 1, random);
      std::set<size_t> expected;
      for (const Piece* piece : writes.Overlapping(asked)) expected.insert(piece->item);
      WriterGroup group;
      writes.AddWritersOf(asked, group);
      std::set<size_t> found;
      std::set<const WriterGroup*> seen;
      AddWriters(group, found, seen);
      ASSERT_EQ(found, expected) << ShapeText(shape) << " after write " << item;
      with_parts += group.parts.empty() ? 0 : 1;
    }
    EXPECT_GT(with_parts, 100);
  }
}

TEST(GroupedWrites, OfAGrowingCacheAreNotListedAgainInEachStep) {
  constexpr int64_t kSteps = 2000;
  GroupedWrites writes;
  std::set<size_t> writers;
  std::set<const WriterGroup*> seen;
  size_t entries = 0;
  for (int64_t step = 0; step < kSteps; ++step) {
    writes.Write(step, {{step, 0}, {1, 64}});
    WriterGroup group;
    writes.AddWritersOf(Box::Whole({step % 2 == 0 ? kSteps : step + 1, 64}), group);
    entries += AddWriters(group, writers, seen);
  }
  EXPECT_EQ(writers.size(), kSteps);
  EXPECT_LT(entries, 40 * kSteps);
}

TEST(LatestWrites, KnowsTheLastWriterOfEveryElement) {
  const Shape shape = {9, 14, 11};
  std::mt19937_64 random(1);
  const auto random_box = [&] { return RandomBoxIn(shape, 3, random); };
  const auto paint = [&](const Piece& piece, const Box& within, std::vector<size_t>& writers) {
    for (int64_t i = 0; i < ElementCount(shape); ++i) {
      const Box element{CoordinatesOf(i, shape), {1, 1, 1}};
      if (Contains(piece.box, element) && Contains(within, element)) writers[i] = piece.item;
    }
  };
  LatestWrites writes;
  std::vector<size_t> expected(ElementCount(shape));
  for (size_t item = 1; item <= 60; ++item) {
    const Box box = random_box();
    writes.Write(item, box);
    paint({item, box}, box, expected);
    const Box asked = random_box();
    std::vector<size_t> found = expected;
    paint({0, asked}, asked, found);
    for (const Piece* piece : writes.Overlapping(asked)) paint(*piece, asked, found);
    ASSERT_EQ(found, expected) << "after write " << item;
  }
  int64_t covered = 0;
  for (const Piece& piece : writes.TakePieces()) covered += ElementCount(piece.box.extent);
  EXPECT_EQ(covered, std::ssize(expected) - std::ranges::count(expected, 0));
}

TEST(SelectorIndex, NeverLeavesOutAGlobThatMatches) {
  std::mt19937_64 random(2);
  const auto text_of = [&](std::string_view letters) {
    std::string text(1 + random() % 6, ' ');
    for (char& c : text) c = letters[random() % letters.size()];
    return text;
  };
  std::vector<SelectorIndex::Globs> entries(400);
  for (SelectorIndex::Globs& entry : entries) entry[0] = {text_of("aabb**?[]!\\")};
  const SelectorIndex index(entries);
  for (int i = 0; i < 500; ++i) {
    const std::string name = text_of("aaabbb*[\\");
    const SelectorIndex::Fact fact(Aspect::kName, name);
    const std::vector<uint32_t> candidates = index.CandidatesFor({&fact, 1});
    for (uint32_t number = 0; number < entries.size(); ++number) {
      const std::string& glob = entries[number][0][0];
      ASSERT_TRUE(!MatchesGlob(glob, name) || std::ranges::binary_search(candidates, number)) << glob << ' ' << name;
    }
  }
}

TEST(SelectorIndex, FilesAnEntryUnderWhatFewOthersShare) {
  std::vector<SelectorIndex::Globs> entries;
  for (int i = 0; i < 1000; ++i) {
    const std::array<std::string, 3> globs = {fmt::format("layer{}.*", i), fmt::format("*.{}.out", i),
                                              fmt::format("*.head{}.*", i)};
    entries.push_back({{{globs[i % 3]}, {}, {"MATMUL"}}});
  }
  const std::array<SelectorIndex::Fact, 2> facts = {
      {{Aspect::kName, "layer30.head32.31.out"}, {Aspect::kOpcode, "MATMUL"}}};
  EXPECT_THAT(SelectorIndex(entries).CandidatesFor(facts), ::testing::ElementsAre(30, 31, 32));
}

TEST(LoopLookup, FindsWhatLookingAtEverySetWould) {
  std::mt19937_64 random(3);
  const auto random_loops = [&] {
    Loops loops;
    for (const char* name : {"i", "j", "k"}) {
      if (random() % 3 != 0) loops.push_back({name, static_cast<int32_t>(random() % 3) - 1});
    }
    std::shuffle(loops.begin(), loops.end(), random);
    return loops;
  };
  std::vector<Loops> sets(200);
  std::vector<const Loops*> list;
  list.reserve(sets.size());
  for (Loops& set : sets) list.push_back(&(set = random_loops()));
  const LoopLookup lookup(list);
  for (int i = 0; i < 300; ++i) {
    const Loops loops = random_loops();
    const LoopLookup::Range range = i % 2 == 0 ? LoopLookup::Range{0, 4} : LoopLookup::Range{4, 200};
    std::map<LoopFit, std::set<uint32_t>> expected;
    for (uint32_t set = range.begin; set < range.end; ++set) expected[FitOfLoops(sets[set], loops)].insert(set);
    for (const LoopFit fit : {LoopFit::kSame, LoopFit::kAgreeing, LoopFit::kUnrelated}) {
      std::set<uint32_t> found;
      lookup.ForEach(range, loops, fit, [&](uint32_t set) { found.insert(set); });
      ASSERT_EQ(found, expected[fit]) << LoopsText(loops);
    }
    std::set<uint32_t>& best = expected[LoopFit::kSame];
    if (best.empty()) {
      best = expected[LoopFit::kAgreeing];
      best.merge(expected[LoopFit::kUnrelated]);
    }
    ASSERT_EQ(lookup.LastThatAgrees(range, loops), best.empty() ? std::nullopt : std::optional(*best.rbegin()));
  }
}

}  // namespace
}  // namespace dumpdiff::testing
