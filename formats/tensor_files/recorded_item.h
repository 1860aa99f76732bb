#pragma once

#include <optional>
#include <string>

#include "formats/core/element_type.h"
#include "formats/core/shape.h"

namespace dumpdiff {

// What msprobe says of one argument or result of a call.
struct RecordedItem {
  std::string call;
  bool is_output = false;
  bool has_file = false;
  bool is_uninitialised = false;      // as a result of `empty` is
  std::optional<std::string> scalar;  // the value, if it is no tensor
  std::optional<ElementType> type;
  std::optional<Shape> shape;
  std::optional<double> max;
  std::optional<double> min;
  std::optional<double> mean;
  std::optional<double> norm;
  std::string checksum;
};

}  // namespace dumpdiff
