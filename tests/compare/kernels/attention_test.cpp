#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include <cmath>
#include <numeric>

#include "compare/attention/failure_map.h"
#include "compare/attention/reference.h"
#include "compare/measure.h"
#include "compare/simd/vector_kernel.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

double ValueAt(const TensorView& view, const Shape& at) {
  return DecodeElement(view.type, view.Element(FlatIndexOf(at, view.shape)));
}

class AttentionInputs {
 public:
  AttentionInputs(const Shape& q, const Shape& k, int64_t value_size, double spread = 1)
      : q_(Random(q, 1, spread)), k_(Random(k, 2, spread)), v_(Random({k[0], k[1], k[2], value_size}, 3, 1)) {}

  AttentionProblem Problem(std::vector<Sequence> queries, std::vector<Sequence> keys, Window window = {}) const {
    return {q_.view, k_.view, v_.view, std::move(queries), std::move(keys), window, 0.3};
  }

 private:
  static Tensor Random(const Shape& shape, uint64_t seed, double spread) {
    return MakeTensor(ElementType::kFloat16, shape, NormalValues(ElementCount(shape), seed, spread));
  }

  Tensor q_;
  Tensor k_;
  Tensor v_;
};

// The definition, for one query. The LSE follows the outputs.
std::vector<double> PlainAttentionRow(const AttentionProblem& problem, size_t batch, int64_t head, int64_t i) {
  const Sequence& queries = problem.queries[batch];
  const Sequence& keys = problem.keys[batch];
  std::vector<double> row(problem.v.shape[3] + 1);
  row.back() = -HUGE_VAL;
  if (i >= queries.used || keys.used == 0) return row;
  const int64_t key_head = head / (problem.q.shape[1] / problem.k.shape[1]);
  const int64_t diagonal = i + keys.used - queries.used;
  std::vector<double> query(problem.q.shape[3]);
  std::vector<double> token(std::max(query.size(), row.size()));
  std::vector<long double> sums(row.size());
  DecodeToken(problem.q, queries.index, head, queries.start + i, query.data());
  for (int64_t j = 0; j < keys.used; ++j) {
    if (j < diagonal - problem.window.left || j > diagonal + problem.window.right) continue;
    DecodeToken(problem.k, keys.index, key_head, keys.start + j, token.data());
    const long double weight =
        std::exp(std::inner_product(query.begin(), query.end(), token.begin(), 0.0L) * problem.scale);
    DecodeToken(problem.v, keys.index, key_head, keys.start + j, token.data());
    token[row.size() - 1] = 1;
    for (size_t d = 0; d < row.size(); ++d) sums[d] += weight * token[d];
  }
  for (size_t d = 0; d < row.size() && sums.back() > 0; ++d) row[d] = static_cast<double>(sums[d] / sums.back());
  row.back() = sums.back() > 0 ? static_cast<double>(std::log(sums.back())) : std::numeric_limits<float>::lowest();
  return row;
}

void ExpectAsDefined(const AttentionProblem& problem, Layout layout) {
  std::vector<std::pair<Shape, std::vector<double>>> expected;
  for (size_t batch = 0; batch < problem.queries.size(); ++batch) {
    const Sequence& queries = problem.queries[batch];
    for (int64_t head = 0; head < problem.q.shape[1]; ++head) {
      for (int64_t i = 0; i < queries.length; ++i) {
        expected.emplace_back(Shape{queries.index, head, queries.start + i},
                              PlainAttentionRow(problem, batch, head, i));
      }
    }
  }
  for (const std::string& target : SimdTargets()) {
    ForceSimdTarget(target);
    const AttentionResult result = ComputeAttention(problem, layout);
    ForceSimdTarget("");
    const TensorView out = *ViewAsBnsd(result.out.view, layout, problem.q.shape[1]);
    for (const auto& [at, row] : expected) {
      std::vector<double> got(row.size());
      DecodeToken(out, at[0], at[1], at[2], got.data());
      got.back() = ValueAt(result.lse.view, Shape(at.begin() + (layout == Layout::kTnd ? 1 : 0), at.end()));
      for (size_t d = 0; d < row.size(); ++d) {
        ASSERT_TRUE(got[d] == row[d] || std::abs(got[d] - row[d]) < 1e-11)
            << target << ShapeText(at) << d << ": " << got[d] << " for " << row[d];
      }
    }
  }
}

TEST(AttentionGolden, FollowsTheDefinitionAcrossBandsAndBlocksOnEveryTarget) {
  const AttentionInputs inputs({1, 6, 67, 9}, {1, 2, 131, 9}, 5);
  for (const Window window : {Window{}, Window{.right = 0}, Window{70, 3}, Window{0, 0}, Window{-2, 5}}) {
    ExpectAsDefined(inputs.Problem({{0, 0, 67, 67}}, {{0, 0, 131, 131}}, window), Layout::kBnsd);
  }
}

TEST(AttentionGolden, UnusedAndFullyMaskedRowsAreZeroInEveryLayout) {
  const AttentionInputs inputs({3, 2, 7, 4}, {3, 1, 9, 4}, 6);
  const AttentionProblem problem = inputs.Problem({{0, 0, 7, 7}, {1, 0, 7, 2}, {2, 0, 7, 7}},
                                                  {{0, 0, 9, 3}, {1, 0, 9, 9}, {2, 0, 9, 0}}, {.right = 0});
  for (const Layout layout : {Layout::kBnsd, Layout::kBsnd, Layout::kBsh, Layout::kSbh})
    ExpectAsDefined(problem, layout);
  EXPECT_EQ(ComputeAttention(problem, Layout::kSbh).out.view.shape, (Shape{7, 3, 12}));
}

TEST(AttentionGolden, PackedSequencesDoNotSeeEachOther) {
  const AttentionInputs inputs({1, 2, 14, 8}, {1, 2, 80, 8}, 8);
  ExpectAsDefined(
      inputs.Problem({{0, 0, 1, 1}, {0, 1, 0, 0}, {0, 1, 13, 11}}, {{0, 0, 70, 66}, {0, 70, 2, 2}, {0, 72, 8, 8}}),
      Layout::kTnd);
}

TEST(AttentionGolden, ScoresBeyondTheRangeOfExpDoNotOverflow) {
  const AttentionInputs inputs({1, 1, 5, 8}, {1, 1, 150, 8}, 4, 30);
  ExpectAsDefined(inputs.Problem({{0, 0, 5, 5}}, {{0, 0, 150, 150}}), Layout::kBnsd);
}

TEST(AttentionGolden, ANanKeySpoilsTheRowsThatSeeIt) {
  const Tensor ones = MakeTensor(ElementType::kFloat32, {1, 1, 2, 1}, {1, 1});
  const Tensor keys = MakeTensor(ElementType::kFloat32, {1, 1, 2, 1}, {1, NAN});
  const AttentionResult result =
      ComputeAttention({ones.view, keys.view, ones.view, {{0, 0, 2, 2}}, {{0, 0, 2, 2}}, {.right = 0}}, Layout::kBnsd);
  EXPECT_EQ(ValueAt(result.out.view, {0, 0, 0, 0}), 1);
  EXPECT_TRUE(std::isnan(ValueAt(result.out.view, {0, 0, 1, 0})));
}

TEST(AttentionGolden, TheThreadCountChangesNoDigit) {
  const AttentionInputs inputs({1, 4, 200, 16}, {1, 2, 200, 16}, 16);
  const AttentionProblem problem = inputs.Problem({{0, 0, 200, 200}}, {{0, 0, 200, 200}});
  const auto on = [&](int threads) {
    return tbb::task_arena(threads).execute([&] { return ComputeAttention(problem, Layout::kBsh); });
  };
  EXPECT_TRUE(Identical(on(1).out.view, on(2).out.view));
}

TEST(AttentionLayout, EachLayoutPutsAnElementWhereItsTableSays) {
  std::vector<double> values(120);
  std::iota(values.begin(), values.end(), 0);
  for (const auto& [layout, at] : {std::pair(Layout::kBnsd, Shape{1, 0, 2, 3}),
                                   {Layout::kBsnd, {1, 2, 0, 3}},
                                   {Layout::kBsh, {1, 2, 3}},
                                   {Layout::kSbh, {2, 1, 3}}}) {
    const Tensor stored = MakeTensor(ElementType::kFloat32, StoredShape(layout, {2, 3, 4, 5}), values);
    EXPECT_EQ(ValueAt(*ViewAsBnsd(stored.view, layout, 3), {1, 0, 2, 3}), ValueAt(stored.view, at)) << NameOf(layout);
  }
}

TEST(AttentionLayout, PagedTokensFollowTheBlockTableAndTheRestIsZero) {
  std::vector<double> values(1600);
  std::iota(values.begin(), values.end(), 1);
  const Tensor keys = MakeTensor(ElementType::kFloat32, {1, 2, 50, 16}, values);
  // Token 49 is in the sequence's second block, at slot 17.
  for (const auto& [layout, at] : {std::pair(Layout::kPagedBnbd, Shape{0, 1, 17, 15}),
                                   {Layout::kPagedBbnd, {0, 17, 1, 15}},
                                   {Layout::kPagedNz, {0, 1, 1, 17, 7}}}) {
    const Tensor cache = ToPaged(keys.view, {{0, 0, 50, 50}}, layout, {32, 3, {{2, 0}}});
    EXPECT_EQ(ValueAt(cache.view, at), 1600) << NameOf(layout);
    EXPECT_EQ(MeasureAlone(cache.view).zeros, 3 * 2 * 32 * 16 - 1600);
    EXPECT_TRUE(Identical(FromPaged(cache.view, layout, {{2, 0}}, {50})->view, keys.view));
    EXPECT_FALSE(FromPaged(cache.view, layout, {{2, 3}}, {50}));
  }
}

TEST(FailureMap, ClassifiesTheRunsOfTheWorstRow) {
  const auto pattern = [](auto fails) {
    std::vector<double> values(32);
    for (int d = 0; d < 32; ++d) values[d] = fails(d) ? NAN : 1;
    const Tensor golden = MakeTensor(ElementType::kFloat32, {1, 1, 1, 32}, std::vector<double>(32, 1));
    const Tensor tested = MakeTensor(ElementType::kFloat32, {1, 1, 1, 32}, values);
    const Rule rule = ResolveRule({"fa-v1"}, golden.view.type, golden.view.type);
    return FailureMap(golden.view, tested.view, {{0, 0, 1, 1}}, rule).WorstRowOf(0).pattern;
  };
  EXPECT_EQ(pattern([](int) { return true; }), RowPattern::kWholeRow);
  EXPECT_EQ(pattern([](int d) { return d % 16 < 8; }), RowPattern::kLongRuns);
  EXPECT_EQ(pattern([](int d) { return d % 16 < 7; }), RowPattern::kMixed);
  EXPECT_EQ(pattern([](int d) { return d < 2 || d % 8 == 0; }), RowPattern::kScattered);
}

}  // namespace
}  // namespace dumpdiff::testing
