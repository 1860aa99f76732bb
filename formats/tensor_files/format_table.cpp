#include "formats/tensor_files/format_table.h"

#include "formats/tensor_files/npy_reader.h"
#include "formats/tensor_files/safetensors.h"
#include "formats/tensor_files/text_tensor.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr std::array kTensorFormats = {
    TensorFormat{"npy", ReadNpy, LooksLikeNpy, {".npy"}, true},
    TensorFormat{"safetensors", ReadSafetensors, LooksLikeSafetensors, {".safetensors"}},
    TensorFormat{"text", ReadTextTensor, LooksLikeTextTensor, {}, true},
};

}  // namespace

const TensorFormat* FormatOf(const FileStart& start) {
  for (const TensorFormat& format : kTensorFormats) {
    if (format.recognises != nullptr && format.recognises(start)) return &format;
  }
  for (const TensorFormat& format : kTensorFormats) {
    for (const std::string_view extension : format.extensions) {
      if (!extension.empty() && EqualIgnoringCase(ExtensionOf(start.name), extension)) return &format;
    }
  }
  return nullptr;
}

}  // namespace dumpdiff
