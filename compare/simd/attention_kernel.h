// softmax(Q Kᵀ) V in float64 for a band of query rows, fed with one block of keys after another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace dumpdiff {

inline constexpr size_t kBandRows = 192;
inline constexpr size_t kBlockKeys = 64;

// Keys `first` to `last`, both included. Empty if last < first.
struct KeyRange {
  int64_t first = 0;
  int64_t last = -1;
};

// Up to kBlockKeys keys and their values, one a row. Rows are padded, which keeps a column out of a single cache set.
struct KeyBlock {
  KeyBlock(size_t key_size, size_t value_size);
  double* Key(size_t row) { return &keys[row * key_stride]; }
  double* Value(size_t row) { return &values[row * value_stride]; }

  size_t key_stride;
  size_t value_stride;
  std::vector<double> keys;
  std::vector<double> values;
  int64_t first = 0;  // the number of the key in row 0
  size_t count = 0;
};

class AttentionBand {
 public:
  // At most kBandRows rows.
  AttentionBand(size_t rows, size_t key_size, size_t value_size);

  // `query` is already scaled.
  void SetRow(size_t row, const double* query, KeyRange visible);
  void Absorb(const KeyBlock& block);
  // For a row that saw a key: writes its output and returns the log of its sum of exponentials.
  double FinishRow(size_t row, double* output) const;

  // Neighbouring rows side by side, one in each vector lane: every array is [position][row].
  struct Panel {
    size_t width;  // one to three vectors
    size_t key_size;
    size_t padded_value_size;
    double* queries;
    double* outputs;
    double* largest;  // score so far
    double* sum;      // of exp(score - largest)
    double* first_key;
    double* last_key;
    KeyRange seen_by_any;
    KeyRange seen_by_all;
  };

 private:
  size_t value_size_;
  size_t panel_rows_;
  std::vector<double> memory_;
  std::vector<Panel> panels_;
};

}  // namespace dumpdiff
