// .safetensors: a u64 length, that much JSON, and the data. The JSON maps each name to its dtype, its shape and its
// data_offsets, which count from the start of the data and cover it without gap or overlap.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

inline constexpr uint64_t kMaxSafetensorsHeaderBytes = 100'000'000;
inline constexpr std::string_view kSafetensorsMetadataKey = "__metadata__";

bool LooksLikeSafetensors(const FileStart& start);
// The tensors are in the order of their data.
Result<TensorFile> ReadSafetensors(const ReaderInput& input);

// "BF16"; empty for a type that the format lacks or packs.
std::string_view SafetensorsCodeOf(ElementType type);

}  // namespace dumpdiff
