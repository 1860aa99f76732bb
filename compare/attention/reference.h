// The CPU golden: attention in float64, on all cores and in blocks, so that no S1 x S2 matrix is ever held.
#pragma once

#include <vector>

#include "compare/attention/layout.h"

namespace dumpdiff {

inline constexpr int64_t kUnlimitedWindow = int64_t{1} << 50;

// With δ = keys used - queries used, query i sees key j when i + δ - left <= j <= i + δ + right.
struct Window {
  int64_t left = kUnlimitedWindow;
  int64_t right = kUnlimitedWindow;
};

struct AttentionProblem {
  // BNSD. Query head h uses key and value head h / (N1 / N2).
  TensorView q;
  TensorView k;
  TensorView v;
  // One of each for every batch. They lie inside their tensors.
  std::vector<Sequence> queries;
  std::vector<Sequence> keys;
  Window window;
  double scale = 1;
  std::vector<double> sinks;  // none, or for each query head one more score in every softmax, which has no value
};

struct AttentionResult {
  // Zero in rows that are unused or see no key.
  Tensor out;
  // Of LseShape. -inf in unused rows and without keys; the lowest float32 where all are masked.
  Tensor lse;
};

// Fails unless the three shapes fit together.
Status CheckAttentionShapes(const Shape& q, const Shape& k, const Shape& v);

// The number of threads never changes a digit.
AttentionResult ComputeAttention(const AttentionProblem& problem, Layout out_layout);

}  // namespace dumpdiff
