// A CANN operator dump, named <op type>.<op name>.<task id>[.<stream id>].<time stamp>: a u64 length, the header, and
// then the payloads of all inputs followed by those of all outputs. The tensors are input.0, ..., output.0, ...
#pragma once

#include <optional>

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

inline constexpr uint64_t kMaxCannHeaderBytes = 100'000'000;

struct CannDumpName {
  std::string_view operation;  // type and name, which stay the same from run to run
  uint64_t time_stamp = 0;
};

std::optional<CannDumpName> ParseCannDumpName(std::string_view name);

bool LooksLikeCannDump(const FileStart& start);
Result<TensorFile> ReadCannDump(const ReaderInput& input);

}  // namespace dumpdiff
