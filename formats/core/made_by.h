#pragma once

#include <type_traits>

namespace dumpdiff {

// Given to an emplace, it has the container hold what `make` returns without moving it. Rows and pairs are large.
template <typename Make>
struct MadeBy {
  Make make;

  operator std::invoke_result_t<Make>() const { return make(); }  // NOLINT(google-explicit-constructor)
};

template <typename Make>
MadeBy(Make) -> MadeBy<Make>;

}  // namespace dumpdiff
