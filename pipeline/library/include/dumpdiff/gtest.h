// A GoogleTest matcher: EXPECT_THAT(tested, dumpdiff::IsCloseTo(golden)). Each side is a Buffer or a std::vector.
#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <utility>

#include "dumpdiff/dumpdiff.h"

namespace dumpdiff {
inline namespace v1 {

inline void PrintTo(const Buffer& buffer, std::ostream* out) {
  *out << buffer.dtype << " [";
  for (size_t axis = 0; axis < buffer.shape.size(); ++axis) *out << (axis > 0 ? "," : "") << buffer.shape[axis];
  *out << "]";
}

template <typename Golden>
class CloseToMatcher {
 public:
  CloseToMatcher(Golden golden, CompareOptions options) : golden_(std::move(golden)), options_(std::move(options)) {}

  bool MatchAndExplain(const Buffer& tested, ::testing::MatchResultListener* listener) const {
    const CompareResult result = Compare(golden_, tested, options_);
    *listener << "\n" << result.message;
    return result.passed;
  }
  void DescribeTo(std::ostream* out) const { Describe("is", out); }
  void DescribeNegationTo(std::ostream* out) const { Describe("is not", out); }

 private:
  void Describe(const char* verb, std::ostream* out) const {
    *out << verb << " close to a golden ";
    PrintTo(Buffer(golden_), out);
    *out << " under the rule " << options_.rule;
  }

  Golden golden_;
  CompareOptions options_;
};

// The matcher keeps a copy of a vector; a Buffer's memory must outlive it.
template <typename Golden>
::testing::PolymorphicMatcher<CloseToMatcher<Golden>> IsCloseTo(Golden golden, CompareOptions options = {}) {
  return ::testing::MakePolymorphicMatcher(CloseToMatcher<Golden>(std::move(golden), std::move(options)));
}

}  // namespace v1
}  // namespace dumpdiff
