#include "formats/tensor_files/format_table.h"

#include "formats/tensor_files/cann_dump.h"
#include "formats/tensor_files/distributed_checkpoint.h"
#include "formats/tensor_files/msprobe_dump.h"
#include "formats/tensor_files/npy_reader.h"
#include "formats/tensor_files/raw_tensor.h"
#include "formats/tensor_files/safetensors.h"
#include "formats/tensor_files/shard_index.h"
#include "formats/tensor_files/tdump_tensor.h"
#include "formats/tensor_files/text_tensor.h"
#include "formats/tensor_files/torch_file.h"
#include "formats/tensor_files/zip_archive.h"
#include "formats/tensor_files/zip_tensors.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// The first that recognises a file reads it.
constexpr std::array kTensorFormats = {
    TensorFormat{"npy", ReadNpy, LooksLikeNpy, {".npy"}, true},
    TensorFormat{"zip", ReadZipTensors, LooksLikeZip, {".npz"}},
    TensorFormat{"torch", ReadLegacyTorch, LooksLikeLegacyTorch, {".pt", ".pth", ".ckpt"}},
    TensorFormat{"checkpoint", ReadDistributedCheckpoint, LooksLikeDistributedCheckpoint},
    TensorFormat{"shards", ReadShardIndex, LooksLikeShardIndex},
    TensorFormat{"cann", ReadCannDump, LooksLikeCannDump},
    TensorFormat{"safetensors", ReadSafetensors, LooksLikeSafetensors, {".safetensors"}},
    TensorFormat{"msprobe", ReadMsprobeDump, LooksLikeMsprobeDump},
    TensorFormat{"text", ReadTextTensor, LooksLikeTextTensor, {}, true},
    TensorFormat{"tdump", ReadTdumpTensor, nullptr, {".tdump"}, true},
    TensorFormat{"raw", ReadRawTensor, nullptr, {".bin", ".data", ".raw"}, true},
};

const TensorFormat* FormatByExtension(std::string_view name) {
  for (const TensorFormat& format : kTensorFormats) {
    for (const std::string_view extension : format.extensions) {
      if (!extension.empty() && EqualIgnoringCase(ExtensionOf(name), extension)) return &format;
    }
  }
  return nullptr;
}

}  // namespace

const TensorFormat* FormatOf(const FileStart& start) {
  for (const TensorFormat& format : kTensorFormats) {
    if (format.recognises != nullptr && format.recognises(start)) return &format;
  }
  if (ParseCannDumpName(start.name) && (start.text.empty() || !IsText(start))) return FormatNamed("cann");
  return FormatByExtension(start.name);
}

const TensorFormat* FormatNamed(std::string_view name) {
  for (const TensorFormat& format : kTensorFormats) {
    if (format.name == name) return &format;
  }
  return nullptr;
}

std::string_view WithoutTensorExtension(std::string_view name) {
  if (name.ends_with(kShardIndexEnding)) name.remove_suffix(kShardIndexEnding.size());
  if (FormatByExtension(name) != nullptr || HasTextExtension(name)) name.remove_suffix(ExtensionOf(name).size());
  return name;
}

}  // namespace dumpdiff
