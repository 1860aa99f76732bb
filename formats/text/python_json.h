// JSON as Python writes it, with NaN, Infinity and integers of any length.
#pragma once

#include <simdjson.h>

#include <optional>

#include "formats/core/result.h"

namespace dumpdiff {

class PythonJson {
 public:
  // The element lives as long as this.
  Result<simdjson::dom::element> Parse(std::string_view text, size_t deepest);

 private:
  simdjson::dom::parser parser_;
};

// A number, a truth value, or text such as "inf".
std::optional<double> JsonNumber(simdjson::simdjson_result<simdjson::dom::element> json);

// Empty unless it is text.
std::string_view JsonString(simdjson::dom::element json);
std::string_view JsonString(simdjson::simdjson_result<simdjson::dom::element> json);

}  // namespace dumpdiff
