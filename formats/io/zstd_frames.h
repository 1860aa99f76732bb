// A .zst file is any number of frames in a row, so its parts can be compressed independently, on any thread.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "formats/core/bytes.h"
#include "formats/core/result.h"

namespace dumpdiff {

// One frame with a checksum; nothing for no text.
std::string CompressFrame(std::string_view text);

// Inflates all frames and hands over each line without its line feed, in bounded memory.
Status ForEachCompressedLine(Bytes frames, const std::function<Status(std::string_view line)>& visit);

}  // namespace dumpdiff
