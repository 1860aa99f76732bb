// The parameters of an accuracy case, under the harness's names in case.json.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/attention/reference.h"

namespace dumpdiff {

inline constexpr std::string_view kCaseFileName = "case.json";
inline constexpr size_t kLargestCaseFile = size_t{16} << 20;

// What is not stated is unset or empty.
struct CaseParameters {
  std::optional<int64_t> batches;       // B
  std::optional<int64_t> query_heads;   // N1
  std::optional<int64_t> key_heads;     // N2
  std::optional<int64_t> query_length;  // S1
  std::optional<int64_t> key_length;    // S2
  std::optional<int64_t> key_size;      // D
  std::optional<int64_t> value_size;    // DV
  std::optional<int64_t> rope_size;     // DRope
  std::optional<ElementType> dtype;
  std::optional<Layout> layout_q;
  std::optional<Layout> layout_kv;
  std::optional<Layout> layout_out;
  std::optional<int64_t> mask_mode;
  std::optional<int64_t> win_left;
  std::optional<int64_t> win_right;
  std::optional<double> scale;
  std::vector<int64_t> cu_seqlens_q;
  std::vector<int64_t> cu_seqlens_kv;
  std::vector<int64_t> seqused_q;
  std::vector<int64_t> seqused_kv;
  std::optional<int64_t> return_softmax_lse;
  // For writing inputs:
  std::optional<int64_t> seed;
  std::optional<int64_t> block_size;
  std::vector<std::vector<int64_t>> block_table;
  std::vector<int64_t> block_table_shape;
  std::vector<double> q_range;
  std::vector<double> k_range;
  std::vector<double> v_range;
  std::vector<std::string> unknown_names;

  Layout QueryLayout() const { return layout_q.value_or(Layout::kBnsd); }
  Layout KeyLayout() const { return layout_kv.value_or(QueryLayout()); }
  Layout OutLayout() const { return layout_out.value_or(QueryLayout()); }
  bool PacksQueries() const { return QueryLayout() == Layout::kTnd || OutLayout() == Layout::kTnd; }
};

// The member of case.json which says that a sweep wrote the folder.
inline constexpr std::string_view kWrittenBy = "written_by";

// How many lists deep one value of the parameter is.
int ParameterDepth(std::string_view name);

Result<CaseParameters> ParseCaseParameters(std::string_view json);

}  // namespace dumpdiff
