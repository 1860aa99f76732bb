// msprobe's dump.json, or its debug.json. It lists the calls in the order of recording, with statistics of their
// tensors. One that was saved has a "data_name": a .pt or .npy file in dump_tensor_data beside it, after which it is
// named.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

inline constexpr std::string_view kMsprobeIndexName = "dump.json";
inline constexpr std::string_view kMsprobeDataFolder = "dump_tensor_data";
inline constexpr uint64_t kMaxMsprobeIndexBytes = uint64_t{1} << 30;

inline bool IsMsprobeIndexName(std::string_view name) { return name == kMsprobeIndexName || name == "debug.json"; }

bool LooksLikeMsprobeDump(const FileStart& start);
Result<TensorFile> ReadMsprobeDump(const ReaderInput& input);

}  // namespace dumpdiff
