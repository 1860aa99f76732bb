#include "pipeline/sources/attention/case_geometry.h"

#include <algorithm>
#include <cmath>

namespace dumpdiff {
namespace {

constexpr int64_t kMostBatches = int64_t{1} << 20;

// How one side, the queries or the keys, is cut into sequences.
struct SequenceLists {
  std::string_view side;  // "q" or "kv"
  bool packed = false;
  std::vector<int64_t> totals;
  std::vector<int64_t> used;
};

// Packed sequences without running totals are as long as they are used, or else all of the stated length.
std::vector<int64_t> ImpliedTotals(const std::vector<int64_t>& used, int64_t batches, std::optional<int64_t> length) {
  std::vector<int64_t> lengths = used;
  if (length && batches > 1 && batches <= kMostBatches) lengths.assign(batches, *length);
  if (lengths.empty() || (length && batches == 1 && used.size() == 1)) return {};
  std::vector<int64_t> totals = {0};
  for (const int64_t one : lengths) totals.push_back(totals.back() + std::clamp<int64_t>(one, 0, kMostCaseElements));
  return totals;
}

SequenceLists QueryLists(const CaseParameters& parameters) {
  SequenceLists lists{"q", parameters.PacksQueries(), parameters.cu_seqlens_q, parameters.seqused_q};
  if (lists.packed && lists.totals.empty()) {
    lists.totals = ImpliedTotals(lists.used, parameters.batches.value_or(1), parameters.query_length);
  }
  return lists;
}

SequenceLists KeyLists(const CaseParameters& parameters, bool packed) {
  SequenceLists lists{"kv", packed, parameters.cu_seqlens_kv, parameters.seqused_kv};
  if (!packed || !lists.totals.empty()) return lists;
  if (IsPaged(parameters.KeyLayout())) {
    lists.totals = ImpliedTotals(lists.used, 1, std::nullopt);
  } else if (parameters.cu_seqlens_q.empty()) {
    lists.totals = ImpliedTotals(lists.used, parameters.batches.value_or(1),
                                 parameters.key_length ? parameters.key_length : parameters.query_length);
  }
  if (lists.totals.empty()) {
    // One sequence of queries says nothing about the number of keys.
    if (SequenceLists queries = QueryLists(parameters); queries.totals.size() > 2) lists.totals = queries.totals;
  }
  return lists;
}

Result<std::vector<Sequence>> CutSequences(const SequenceLists& lists, const Shape& bnsd) {
  if (lists.packed && bnsd[0] != 1) return Fail("TND needs B = 1 and all tokens along S, not {}", ShapeText(bnsd));
  if (bnsd[0] > kMostBatches) return Fail("the shape {} has too many batches", ShapeText(bnsd));
  std::vector<Sequence> sequences;
  const std::vector<int64_t>& totals = lists.totals;
  if (lists.packed && !totals.empty()) {
    if (totals.front() != 0 || totals.back() != bnsd[2] || !std::is_sorted(totals.begin(), totals.end())) {
      return Fail("cu_seqlens_{} must rise from 0 to the {} tokens that there are", lists.side, bnsd[2]);
    }
    for (size_t i = 1; i < totals.size(); ++i) sequences.push_back({0, totals[i - 1], totals[i] - totals[i - 1]});
  } else {
    for (int64_t index = 0; index < bnsd[0]; ++index) sequences.push_back({index, 0, bnsd[2]});
  }
  if (!lists.used.empty() && lists.used.size() != sequences.size()) {
    return Fail("seqused_{} has {} items for {} batches", lists.side, lists.used.size(), sequences.size());
  }
  for (size_t i = 0; i < sequences.size(); ++i) {
    Sequence& sequence = sequences[i];
    sequence.used = lists.used.empty() ? sequence.length : lists.used[i];
    if (sequence.used < 0 || sequence.used > sequence.length) {
      return Fail("seqused_{} is {} in batch {}, which has {} tokens", lists.side, sequence.used, i, sequence.length);
    }
  }
  return sequences;
}

// The first and third axis of a BNSD tensor.
Result<std::pair<int64_t, int64_t>> StatedExtents(const SequenceLists& lists, int64_t batches,
                                                  std::optional<int64_t> length) {
  if (lists.packed && !lists.totals.empty()) return std::pair(int64_t{1}, lists.totals.back());
  if (!length) return Fail("S1 is not stated");
  return std::pair(lists.packed ? 1 : batches, *length);
}

std::optional<int64_t> Longest(const std::vector<int64_t>& lengths) {
  return lengths.empty() ? std::nullopt : std::optional(*std::max_element(lengths.begin(), lengths.end()));
}

Result<Window> WindowOf(const CaseParameters& parameters) {
  const int64_t mode = parameters.mask_mode.value_or(0);
  if (mode == 0) return Window{};
  if (mode == 3) return Window{.right = 0};
  if (mode != 4) return Fail("mask_mode is {}, and the golden knows only 0, 3 and 4", mode);
  const int64_t left = parameters.win_left.value_or(-1);
  const int64_t right = parameters.win_right.value_or(-1);
  if (left < -1 || right < -1) return Fail("win_left and win_right must be -1, which is unlimited, or more");
  return Window{left == -1 ? kUnlimitedWindow : left, right == -1 ? kUnlimitedWindow : right};
}

// Catches inputs that were saved in another order than BNSD.
Status CheckStatedSizes(const CaseParameters& parameters, const CaseShapes& shapes) {
  if (parameters.rope_size.value_or(0) != 0) return Fail("the golden has no DRope");
  for (const auto& [name, stated, actual] : {std::tuple("N1", parameters.query_heads, shapes.q[1]),
                                             {"N2", parameters.key_heads, shapes.k[1]},
                                             {"D", parameters.key_size, shapes.q[3]},
                                             {"DV", parameters.value_size, shapes.v[3]}}) {
    if (stated && *stated != actual) return Fail("{} is {}, but the inputs, as BNSD, have {}", name, *stated, actual);
  }
  return CheckCaseSize(shapes.Out());
}

}  // namespace

Status CheckCaseSize(const Shape& shape) {
  const std::optional<int64_t> count = CheckedElementCount(shape);
  if (!count || *count > kMostCaseElements) return Fail("the shape {} is negative or too large", ShapeText(shape));
  return {};
}

Result<CaseShapes> StatedShapes(const CaseParameters& parameters) {
  if (!parameters.query_heads || !parameters.key_size) return Fail("N1 and D must be stated");
  const SequenceLists queries = QueryLists(parameters);
  const int64_t batches = queries.packed && !queries.totals.empty()
                              ? std::ssize(queries.totals) - 1
                              : parameters.batches.value_or(std::max<int64_t>(
                                    {1, std::ssize(parameters.seqused_q), std::ssize(parameters.seqused_kv)}));
  const auto q = StatedExtents(queries, batches,
                               parameters.query_length ? parameters.query_length : Longest(parameters.seqused_q));
  if (!q) return Forward(q);
  const int64_t longest_keys = std::max(Longest(parameters.seqused_kv).value_or(0), q->second);
  const auto k = StatedExtents(KeyLists(parameters, parameters.KeyLayout() == Layout::kTnd), batches,
                               parameters.key_length.value_or(longest_keys));
  if (!k) return Forward(k);
  const int64_t key_heads = parameters.key_heads.value_or(*parameters.query_heads);
  const CaseShapes shapes{{q->first, *parameters.query_heads, q->second, *parameters.key_size},
                          {k->first, key_heads, k->second, *parameters.key_size},
                          {k->first, key_heads, k->second, parameters.value_size.value_or(*parameters.key_size)}};
  for (const Shape& shape : {shapes.q, shapes.k, shapes.v, shapes.Out()}) {
    if (Status fits = CheckCaseSize(shape); !fits) return Forward(fits);
  }
  return shapes;
}

Result<std::vector<Sequence>> QuerySequences(const CaseParameters& parameters, const Shape& bnsd) {
  return CutSequences(QueryLists(parameters), bnsd);
}

Result<AttentionProblem> MakeProblem(const CaseParameters& parameters, const TensorView& q, const TensorView& k,
                                     const TensorView& v) {
  const Status fits = CheckAttentionShapes(q.shape, k.shape, v.shape).and_then([&] {
    return CheckStatedSizes(parameters, {q.shape, k.shape, v.shape});
  });
  if (!fits) return Forward(fits);
  const Result<Window> window = WindowOf(parameters);
  if (!window) return Forward(window);
  Result<std::vector<Sequence>> queries = QuerySequences(parameters, q.shape);
  if (!queries) return Forward(queries);
  const bool packed_keys = k.shape[0] == 1 && (queries->size() > 1 || parameters.KeyLayout() == Layout::kTnd) &&
                           (parameters.PacksQueries() || parameters.KeyLayout() == Layout::kTnd);
  Result<std::vector<Sequence>> keys = CutSequences(KeyLists(parameters, packed_keys), k.shape);
  if (!keys) return Forward(keys);
  if (keys->size() != queries->size()) return Fail("q has {} batches and k has {}", queries->size(), keys->size());
  const double scale = parameters.scale.value_or(1 / std::sqrt(static_cast<double>(q.shape[3])));
  return AttentionProblem{q, k, v, std::move(*queries), std::move(*keys), *window, scale};
}

}  // namespace dumpdiff
