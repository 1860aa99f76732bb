// msprobe's dump.json. It lists the calls in the order of recording, and each saved tensor has a "data_name": a .pt or
// .npy file in dump_tensor_data beside it. The tensors are named after those files.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

inline constexpr std::string_view kMsprobeIndexName = "dump.json";
inline constexpr std::string_view kMsprobeDataFolder = "dump_tensor_data";
inline constexpr uint64_t kMaxMsprobeIndexBytes = uint64_t{1} << 30;

bool LooksLikeMsprobeDump(const FileStart& start);
Result<TensorFile> ReadMsprobeDump(const ReaderInput& input);

}  // namespace dumpdiff
