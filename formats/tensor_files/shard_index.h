// model.safetensors.index.json and its like. Its "weight_map" gives, for each tensor, the file beside it that holds it.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

inline constexpr std::string_view kShardIndexEnding = ".index.json";
inline constexpr uint64_t kMaxShardIndexBytes = 100'000'000;
inline constexpr size_t kMaxShards = 10'000;

bool LooksLikeShardIndex(const FileStart& start);
Result<TensorFile> ReadShardIndex(const ReaderInput& input);

}  // namespace dumpdiff
