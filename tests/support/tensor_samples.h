// Tensor files put together byte by byte, and what the readers make of them.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/tensor_file.h"
#include "tests/support/files.h"

namespace dumpdiff::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <typename T>
std::string Packed(const std::vector<T>& values) {
  return std::string(AsText(std::as_bytes(std::span(values))));
}

inline std::string NpyBytes(std::string_view descr, std::string_view shape, std::string_view data,
                            std::string_view fortran = "False") {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", descr, fortran, shape);
  return std::string("\x93NUMPY\1\0", 8) + Packed<uint16_t>({static_cast<uint16_t>(header.size())}) + header +
         std::string(data);
}

inline std::string TensorFixture(std::string_view name) {
  return ReadWholeFile(FixturePath(fmt::format("tensors/{}", name)));
}

// The start of .safetensors files and CANN dumps.
inline std::string WithHeader(std::string_view header, std::string_view data) {
  return Packed<uint64_t>({header.size()}).append(header).append(data);
}

// "float32[2] 1 2", or the error.
inline std::string Told(const Result<Tensor>& tensor) {
  if (!tensor) return tensor.error().message;
  const TensorView& view = tensor->view;
  std::string told = fmt::format("{}{}", NameOf(view.type), ShapeText(view.shape));
  for (int64_t i = 0; i < std::min<int64_t>(view.Count(), 64); ++i) {
    told += fmt::format(" {}", DecodeElement(view.type, view.Element(i)));
  }
  return told;
}

// Each tensor of the file as "name=float32[2] 1 2 (note)", or the file's error.
inline std::vector<std::string> ToldFile(const std::string& path, const ReadOptions& options = {}) {
  const Result<TensorFile> file = OpenTensorFile(path, options);
  if (!file) return {file.error().message};
  std::vector<std::string> told;
  for (const TensorEntry& entry : file->tensors) {
    told.push_back((entry.name.empty() ? "" : entry.name + "=") + Told(entry.load()) +
                   (entry.note.empty() ? "" : " (" + entry.note + ")"));
  }
  return told;
}

inline std::vector<std::string> ReadAll(std::string_view name, std::string_view content,
                                        const ReadOptions& options = {}) {
  const TempDir dir;
  return ToldFile(dir.Write(name, content), options);
}

inline std::string ReadOne(std::string_view name, std::string_view content, const ReadOptions& options = {}) {
  return ReadAll(name, content, options).at(0);
}

}  // namespace dumpdiff::testing
