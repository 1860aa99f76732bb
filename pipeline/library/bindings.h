// What the Python package needs beyond the public header. It is not installed, and may change.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dumpdiff/dumpdiff.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

struct LoadRequest {
  std::string path;
  std::optional<std::string> name;  // of the one tensor to load
  std::optional<std::string> dtype;
  std::optional<Shape> shape;
  std::vector<std::string> wanted_types;  // other floats are widened to float32, and int4 to int8
};

// Returns memory for a tensor's elements in row-major order.
using TensorAllocator = std::function<std::byte*(const std::string& name, ElementType type, const Shape& shape)>;

// Copies the tensors of a file, in its order.
Status LoadTensors(const LoadRequest& request, const TensorAllocator& allocate);

struct VerifyRequest {
  std::string run;
  std::string dump_tensor_path;
  std::string verify_path;
  std::string profile;
  std::string out;
  std::string rules;
  CompareOptions rule;
  std::vector<std::string> only;
  std::string baseline;
  bool only_new_failures = false;
  bool strict = false;
  double min_coverage = 0;
  int threads = 0;
};

// Does what `dumpdiff verify --quiet` does, and prints nothing.
Status VerifyRun(const VerifyRequest& request);

// The cells of each line of results.csv.zst in a result folder, the header first.
Status ForEachResultLine(const std::string& out, const std::function<void(const std::vector<std::string>&)>& visit);

std::string_view LibraryVersion();

}  // namespace dumpdiff
