#pragma once

#include <span>
#include <string>
#include <string_view>

namespace dumpdiff {

// "did you mean 'diff'? " for the known word that a typed one is nearest to; empty if none is near.
std::string Suggestion(std::string_view typed, std::span<const std::string> known);

}  // namespace dumpdiff
