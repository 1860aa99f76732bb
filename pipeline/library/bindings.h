// What the Python package needs beyond the public header. It is not installed, and may change.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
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

// Does what `dumpdiff verify --quiet` or `diff` does, and prints nothing. The keywords are its options, as Python
// spells them.
using Keywords = std::map<std::string, std::variant<double, std::string, std::vector<std::string>>>;
Status RunCommand(std::string_view command, const Keywords& keywords);

// The columns of results.csv.zst that hold no text, each with "int", "float" or "bool".
std::map<std::string_view, std::string_view> ResultColumnTypes();

// The cells of each line of results.csv.zst in a result folder, the header first.
Status ForEachResultLine(const std::string& out, const std::function<void(const std::vector<std::string>&)>& visit);

std::string_view LibraryVersion();

}  // namespace dumpdiff
