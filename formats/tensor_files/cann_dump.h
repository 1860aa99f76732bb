// A CANN operator dump, named <op type>.<op name>.<task id>[.<stream id>].<time stamp>: a u64 length, the header, and
// then the payloads of all inputs followed by those of all outputs. The tensors are input.0, ..., output.0, ...
#pragma once

#include <map>
#include <optional>

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

inline constexpr uint64_t kMaxCannHeaderBytes = 100'000'000;

struct CannDumpName {
  std::string_view operation;  // type and name, which stay the same from run to run
  uint64_t time_stamp = 0;
  std::optional<uint64_t> thread;  // of an operator that is cut into slices
};

std::optional<CannDumpName> ParseCannDumpName(std::string_view name);

// A folder's name without the time in it: empty for 20240613143502, and ge_default_1 for ge_default_20240613143502_1.
std::string WithoutCannTime(std::string_view folder);

// A name that is too long for the file system is replaced by digits. This file beside it has a line "digits,name".
inline constexpr std::string_view kCannMappingName = "mapping.csv";
Result<std::map<std::string, std::string>> ParseCannMapping(Bytes text);

bool LooksLikeCannDump(const FileStart& start);
Result<TensorFile> ReadCannDump(const ReaderInput& input);

}  // namespace dumpdiff
