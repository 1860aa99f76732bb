#pragma once

#include <string>
#include <string_view>

namespace dumpdiff {

std::string ToBase64(std::string_view bytes);
// Characters outside the alphabet are passed over.
std::string FromBase64(std::string_view text);

}  // namespace dumpdiff
