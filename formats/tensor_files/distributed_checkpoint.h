// The folder that torch.distributed.checkpoint writes. Its .distcp files hold one torch.save archive for each chunk of
// a tensor. The pickle .metadata has the names and sizes (state_dict_metadata), and says where each chunk lies in its
// tensor and in those files (storage_data).
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

inline constexpr std::string_view kCheckpointIndexName = ".metadata";
inline constexpr size_t kMaxCheckpointFiles = 10'000;

bool LooksLikeDistributedCheckpoint(const FileStart& start);
Result<TensorFile> ReadDistributedCheckpoint(const ReaderInput& input);

}  // namespace dumpdiff
