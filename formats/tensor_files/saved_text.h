#pragma once

#include <string>
#include <string_view>

namespace dumpdiff {

// Text as editors and Windows save it, as UTF-8 without a byte-order mark and with a line feed in each line end.
// The result points into `saved` or, for UTF-16 and for lines that end in a lone CR, into `converted`.
std::string_view PlainText(std::string_view saved, std::string& converted);

}  // namespace dumpdiff
