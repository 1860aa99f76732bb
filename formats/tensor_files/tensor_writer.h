// Writes .npy and .safetensors files in little memory. A file appears under its name only when it is complete.
// A type that the format lacks is widened without loss: a float to float32, int4 to int8.
// Everything here throws std::system_error if the file cannot be written, and std::runtime_error if an input changed.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/core/tensor_view.h"
#include "formats/io/output_file.h"

namespace dumpdiff {

enum class NpyBFloat16 : uint8_t {
  kWiden,  // which NumPy can compute with
  kAsV2,   // as ml_dtypes saves it, which keeps the type for dumpdiff
};

// Returns the type that was stored.
ElementType WriteNpy(const std::string& path, const TensorView& tensor, NpyBFloat16 bfloat16 = NpyBFloat16::kWiden);

struct NamedView {
  std::string name;
  TensorView view;
};

// The data is in the given order. Throws std::invalid_argument for a name that is repeated or reserved.
void WriteSafetensors(const std::string& path, std::span<const NamedView> tensors);

ElementType TypeInSafetensors(ElementType type);

// Printable, and fit to stand between the quotes of a JSON string.
std::string JsonEscaped(std::string_view name);

// Is renamed into place by Commit, and removed otherwise.
class StagedFile : public OutputFile {
 public:
  explicit StagedFile(const std::string& path);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void Commit();

 private:
  StagedFile(std::string path, const std::string& partial);

  std::string final_path_;
  std::string partial_path_;
};

struct TensorSpec {
  std::string name;
  ElementType type;
  Shape shape;
};

// For tensors that are not all in memory at once: Append each in the order of `specs`, then Commit.
class SafetensorsWriter {
 public:
  SafetensorsWriter(const std::string& path, std::vector<TensorSpec> specs);

  void Append(const TensorView& tensor);
  void Commit();

 private:
  std::vector<TensorSpec> specs_;
  size_t appended_ = 0;
  StagedFile file_;
};

}  // namespace dumpdiff
