// The files of one case: its parameters, and tensors by their names without the extension.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/core/result.h"
#include "formats/io/input_file.h"
#include "formats/tensor_files/tensor_file.h"
#include "pipeline/sources/attention/case_parameters.h"

namespace dumpdiff {

// "npu_out" for "npu_out.txt"; empty if the extension is not one of a tensor file.
std::string_view TensorStem(std::string_view file_name);

struct CaseTensor {
  Tensor tensor;
  bool from_text = false;  // which does not record a type
};

class CaseFolder {
 public:
  // `defaults` fill in the type and layout where case.json does not state them.
  static Result<CaseFolder> Open(const std::string& path, const CaseParameters& defaults, const IoPolicy& io);

  const std::string& Path() const { return path_; }
  const CaseParameters& Parameters() const { return parameters_; }
  bool HasCaseFile() const { return has_case_file_; }
  bool Has(const std::string& stem) const { return files_.contains(stem) || saved_.contains(stem); }
  bool HasInputs() const { return Has("q") && Has("k") && Has("v"); }
  uint64_t BytesRead() const { return bytes_read_; }

  // Reads `stem` from another file.
  void Replace(const std::string& stem, const std::string& path);
  // Fails with `not_found` if there is no such file.
  Result<CaseTensor> Load(const std::string& stem);
  // Computes the golden from q, k and v.
  Result<AttentionResult> ComputeGolden();

 private:
  std::optional<Shape> StatedShapeOf(const std::string& stem) const;
  Status OpenSavedInputs();
  // If the file `stem` is a dictionary of `out` and `lse`, they become those of `side`.
  Status OpenSavedOutputs(const std::string& stem, const std::string& side);
  Result<CaseTensor> LoadSaved(const std::string& stem);

  std::string path_;
  IoPolicy io_;
  CaseParameters parameters_;
  bool has_case_file_ = false;
  std::map<std::string, std::vector<std::string>> files_;
  std::map<std::string, TensorEntry> saved_;  // what the harness's dictionaries hold, by the stem it stands for
  bool has_saved_golden_ = false;
  uint64_t bytes_read_ = 0;
};

// The type that an output was computed in, where no parameter says. Text and .npy files hold bfloat16 as float32.
ElementType ApparentPrecision(const CaseTensor& output);

// Writes case.json, q, k, v and sequences, and for a paged layout k_cache, v_cache and block_table. The values depend
// only on the parameters. Outputs from other parameters are removed, and a folder that a sweep did not write is
// refused. Throws std::system_error if a file cannot be written.
Status WriteCaseInputs(const std::string& folder, const std::string& parameters);

// Removes the tensor files in `folder` whose stem is one of these.
void RemoveTensors(const std::string& folder, const std::vector<std::string>& stems);

}  // namespace dumpdiff
