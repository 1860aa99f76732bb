// What InputFile uses for a file that is too large to be read whole.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "formats/io/input_file.h"

namespace dumpdiff {

inline constexpr int kInputFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY;  // opening a pipe must not wait for a writer

bool ReadAt(const Descriptor& file, size_t offset, std::byte* buffer, size_t size);

Result<std::shared_ptr<const InputFile>> MapFile(const Descriptor& file, const struct stat& status, std::string path,
                                                 const IoPolicy& policy);

// Has the pages of a mapping mapped now, by reading a byte in every `step` and the last one.
void FaultIn(Bytes span, size_t step);

}  // namespace dumpdiff
