#pragma once

#include "formats/tensor_files/tensor_writer.h"
#include "tests/support/program.h"
#include "tests/support/tensor_samples.h"

namespace dumpdiff::testing {

inline std::string Floats(const std::vector<float>& values, const std::string& shape = "") {
  return NpyBytes("<f4", shape.empty() ? fmt::format("({},)", values.size()) : shape, Packed(values));
}

// A .safetensors file of float32 scalars.
inline void WriteScalars(const std::string& path, const std::vector<std::pair<std::string, float>>& scalars) {
  std::vector<NamedView> views;
  views.reserve(scalars.size());
  for (const auto& [name, value] : scalars)
    views.push_back({name, TensorView::Dense(&value, ElementType::kFloat32, {})});
  CreateFolder(ParentPath(path));
  WriteSafetensors(path, views);
}

// A .safetensors file.
inline void WriteTensors(const std::string& path, const std::vector<std::pair<std::string, Tensor>>& tensors) {
  std::vector<NamedView> views;
  views.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) views.push_back({name, tensor.view});
  CreateFolder(ParentPath(path));
  WriteSafetensors(path, views);
}

// Compares the files or folders g and t.
inline Invocation Diff(const TempDir& dir, std::vector<std::string> flags = {}) {
  flags.insert(flags.begin(), {"diff", "g", "t"});
  return Dumpdiff(dir, flags);
}

inline CsvRow DiffRow(std::string_view golden, std::string_view tested, const std::vector<std::string>& flags = {}) {
  const TempDir dir;
  dir.Write("g", golden);
  dir.Write("t", tested);
  const Invocation run = Diff(dir, flags);
  CsvRow row = run.Results().Only("name", "*");
  EXPECT_EQ(run.status, row["verdict"] == "PASS" ? 0 : (row["verdict"] == "FAIL" ? 1 : 2));
  return row;
}

// "PASS a", in the order of the results.
inline std::vector<std::string> Verdicts(const Invocation& run) {
  std::vector<std::string> verdicts;
  for (const CsvRow& row : run.Results().rows) verdicts.push_back(row.at("verdict") + " " + row.at("name"));
  return verdicts;
}

}  // namespace dumpdiff::testing
