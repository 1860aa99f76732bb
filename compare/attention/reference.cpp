#include "compare/attention/reference.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compare/simd/attention_kernel.h"

namespace dumpdiff {
namespace {

// Query rows that share keys: row r is the query r / G of the r % G-th head in a group of G.
struct Band {
  size_t batch;
  int64_t key_head;
  int64_t first_row;
  size_t rows;
};

// Returns the new log-sum-exp.
double AddSink(double sink, double lse, std::vector<double>& output) {
  const double with_sink = std::max(lse, sink) + std::log1p(std::exp(-std::abs(lse - sink)));
  for (double& value : output) value *= std::exp(lse - with_sink);
  return with_sink;
}

class AttentionRun {
 public:
  AttentionRun(const AttentionProblem& problem, Layout layout)
      : problem_(problem),
        layout_(layout),
        group_(problem.q.shape[1] / problem.k.shape[1]),
        shape_{problem.q.shape[0], problem.q.shape[1], problem.q.shape[2], problem.v.shape[3]},
        out_(ElementCount(shape_) * sizeof(double)),
        lse_(shape_[0] * shape_[1] * shape_[2] * sizeof(double)) {
    const TensorView stored = TensorView::Dense(out_.data(), ElementType::kFloat64, StoredShape(layout, shape_));
    out_strides_ = ViewAsBnsd(stored, layout, shape_[1])->strides;
    for (size_t at = 0; at < lse_.size(); at += sizeof(double)) {
      StoreAt(&lse_[at], -std::numeric_limits<double>::infinity());
    }
  }

  std::vector<Band> Bands() const {
    std::vector<Band> bands;
    for (size_t batch = 0; batch < problem_.queries.size(); ++batch) {
      const int64_t rows = problem_.keys[batch].used == 0 ? 0 : problem_.queries[batch].used * group_;
      for (int64_t head = 0; head < problem_.k.shape[1]; ++head) {
        for (int64_t row = 0; row < rows; row += kBandRows) {
          bands.push_back({batch, head, row, std::min<size_t>(kBandRows, rows - row)});
        }
      }
    }
    return bands;
  }

  void Compute(const Band& band) {
    AttentionBand state(band.rows, problem_.q.shape[3], shape_[3]);
    const Sequence& queries = problem_.queries[band.batch];
    std::vector<double> query(problem_.q.shape[3]);
    for (size_t row = 0; row < band.rows; ++row) {
      DecodeToken(problem_.q, queries.index, HeadOf(band, row), queries.start + QueryOf(band, row), query.data());
      for (double& value : query) value *= problem_.scale;
      state.SetRow(row, query.data(), VisibleTo(band, row));
    }
    const Sequence& keys = problem_.keys[band.batch];
    const int64_t end = VisibleTo(band, band.rows - 1).last + 1;
    KeyBlock block(query.size(), shape_[3]);
    for (block.first = VisibleTo(band, 0).first; block.first < end; block.first += kBlockKeys) {
      block.count = std::min<size_t>(kBlockKeys, end - block.first);
      for (size_t i = 0; i < block.count; ++i) {
        DecodeToken(problem_.k, keys.index, band.key_head, keys.start + block.first + i, block.Key(i));
        DecodeToken(problem_.v, keys.index, band.key_head, keys.start + block.first + i, block.Value(i));
      }
      state.Absorb(block);
    }
    Store(band, state);
  }

  AttentionResult Take() {
    return {Tensor::Owning(std::move(out_), ElementType::kFloat64, StoredShape(layout_, shape_)),
            Tensor::Owning(std::move(lse_), ElementType::kFloat64, LseShape(layout_, shape_))};
  }

 private:
  int64_t QueryOf(const Band& band, int64_t row) const { return (band.first_row + row) / group_; }
  int64_t HeadOf(const Band& band, int64_t row) const {
    return band.key_head * group_ + (band.first_row + row) % group_;
  }

  KeyRange VisibleTo(const Band& band, int64_t row) const {
    const int64_t keys = problem_.keys[band.batch].used;
    const int64_t diagonal = QueryOf(band, row) + keys - problem_.queries[band.batch].used;
    return {std::max<int64_t>(diagonal - problem_.window.left, 0),
            std::min(diagonal + problem_.window.right, keys - 1)};
  }

  void Store(const Band& band, const AttentionBand& state) {
    const Sequence& queries = problem_.queries[band.batch];
    std::vector<double> output(shape_[3]);
    for (size_t row = 0; row < band.rows; ++row) {
      const int64_t head = HeadOf(band, row);
      const int64_t position = queries.start + QueryOf(band, row);
      double lse = problem_.sinks.empty() ? std::numeric_limits<float>::lowest() : problem_.sinks[head];
      if (const KeyRange visible = VisibleTo(band, row); visible.first <= visible.last) {
        lse = state.FinishRow(row, output.data());
        if (!problem_.sinks.empty()) lse = AddSink(problem_.sinks[head], lse, output);
        const int64_t at = queries.index * out_strides_[0] + head * out_strides_[1] + position * out_strides_[2];
        std::memcpy(&out_[at * sizeof(double)], output.data(), output.size() * sizeof(double));
      }
      StoreAt(&lse_[((queries.index * shape_[1] + head) * shape_[2] + position) * sizeof(double)], lse);
    }
  }

  const AttentionProblem& problem_;
  Layout layout_;
  int64_t group_;
  Shape shape_;  // of the output, as BNSD
  std::vector<std::byte> out_;
  std::vector<std::byte> lse_;
  Shape out_strides_;
};

}  // namespace

Status CheckAttentionShapes(const Shape& q, const Shape& k, const Shape& v) {
  const auto refuse = [&](std::string_view why) {
    return Fail("q is {}, k is {} and v is {}, but {}", ShapeText(q), ShapeText(k), ShapeText(v), why);
  };
  if (q.size() != 4 || k.size() != 4 || v.size() != 4) return refuse("each must be BNSD");
  if (!std::equal(k.begin(), k.end() - 1, v.begin())) return refuse("k and v may differ only in D");
  if (q[3] != k[3] || q[3] == 0 || v[3] == 0) return refuse("q and k need one D, and no D may be 0");
  if (q[1] == 0 || k[1] == 0 || q[1] % k[1] != 0) return refuse("the heads of q must be a multiple of those of k");
  return {};
}

AttentionResult ComputeAttention(const AttentionProblem& problem, Layout out_layout) {
  AttentionRun run(problem, out_layout);
  const std::vector<Band> bands = run.Bands();
  // Each task takes one band, because under a mask the bands' costs differ widely.
  tbb::parallel_for(
      size_t{0}, bands.size(), [&](size_t i) { run.Compute(bands[i]); }, tbb::simple_partitioner());
  return run.Take();
}

}  // namespace dumpdiff
