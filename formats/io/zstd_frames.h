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

// The content of one frame that CompressFrame made. Fails on one of more than `most_bytes`.
Result<std::string> InflateFrame(std::string_view frame, size_t most_bytes);

// Inflates all frames and hands over each line without its line feed, in bounded memory.
Status ForEachCompressedLine(Bytes frames, const std::function<Status(std::string_view line)>& visit);

}  // namespace dumpdiff
