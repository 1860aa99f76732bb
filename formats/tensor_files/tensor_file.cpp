#include "formats/tensor_files/tensor_file.h"

#include <algorithm>
#include <unordered_map>

#include "formats/tensor_files/distributed_checkpoint.h"
#include "formats/tensor_files/format_table.h"
#include "formats/tensor_files/msprobe_dump.h"
#include "formats/tensor_files/shard_index.h"
#include "formats/tensor_files/text_tensor.h"
#include "formats/tensor_files/torch_objects.h"

namespace dumpdiff {
namespace {

// Makes the errors of `entry` name the file, and those of a file that changed say so.
void GuardLoading(const std::shared_ptr<const ReaderInput>& input, TensorEntry& entry) {
  entry.load = [input, name = entry.name, load = std::move(entry.load)]() -> Result<Tensor> {
    Result<Tensor> tensor = load();
    const bool left_to_the_caller = tensor && tensor->storage == input->file;
    if (Status intact = left_to_the_caller ? Status{} : input->file->CheckIntact(); !intact) return Forward(intact);
    if (!tensor) return Forward(name.empty() ? input->path : fmt::format("{}: {}", input->path, name), tensor);
    return tensor;
  };
}

class CopiedFile : public InputFile {
 public:
  explicit CopiedFile(Bytes content) : bytes_(content.begin(), content.end()) { content_ = bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

Result<TensorFile> ReadByFormat(const ReaderInput& input) {
  const std::string name = BaseName(input.path);
  const FileStart start{name, AsText(input.Content()).substr(0, FileStart::kBytes)};
  const TensorFormat* format = FormatOf(start);
  if (start.text.empty() && (format == nullptr || format->name != "raw")) return Fail("the file is empty");
  if (format == nullptr && IsText(start)) format = FormatNamed("text");  // which names the line that is no number
  if (format == nullptr && input.options.dtype) format = FormatNamed("raw");
  if (format == nullptr) return Fail("not a known kind of tensor file; if it is raw data, name its type with --dtype");
  Result<TensorFile> file = format->read(input);
  if (file && file->format.empty()) file->format = format->name;
  return file;
}

void NumberRepeatedNames(std::vector<TensorEntry>& entries) {
  std::unordered_map<std::string, int> counts;
  for (TensorEntry& entry : entries) {
    for (int count = 0; (count = ++counts[entry.name]) > 1;) entry.name += fmt::format("~{}", count);
  }
}

Result<TensorFile> ReadContents(const std::shared_ptr<const ReaderInput>& input) {
  Result<TensorFile> file = ReadByFormat(*input);
  if (Status intact = input->file->CheckIntact(); !intact) return Forward(intact);
  if (!file) return Forward(input->path, file);
  if (file->tensors.empty()) {
    const auto objects =
        std::ranges::find(file->header, kPickledObjectsKey, [](const auto& fact) { return fact.first; });
    return Fail("{}: it holds no tensors{}", input->path,
                objects == file->header.end() ? "" : ", only objects that are never run: " + objects->second);
  }
  if (file->tensors.size() > 1) NumberRepeatedNames(file->tensors);
  file->bytes = input->Content().size();
  for (TensorEntry& entry : file->tensors) GuardLoading(input, entry);
  return file;
}

}  // namespace

Result<TensorFile> OpenTensorFile(const std::string& path, const ReadOptions& options) {
  Result<std::shared_ptr<const InputFile>> opened = InputFile::Open(path, options.io);
  if (opened) return ReadContents(std::make_shared<const ReaderInput>(ReaderInput{path, std::move(*opened), options}));
  if (path.empty()) return Forward(opened);
  std::vector<std::string> indexes = {path + std::string(kShardIndexEnding)};
  if (WithoutTensorExtension(path) == path)
    indexes = {JoinPath(path, kMsprobeIndexName), JoinPath(path, kCheckpointIndexName)};
  const auto index = std::ranges::find_if(indexes, [](const auto& one) { return PathExists(one) && !IsFolder(one); });
  return index != indexes.end() ? OpenTensorFile(*index, options) : Forward(opened);
}

Result<TensorFile> OpenTensorBytes(const std::string& path, Bytes content, const ReadOptions& options) {
  return ReadContents(
      std::make_shared<const ReaderInput>(ReaderInput{path, std::make_shared<CopiedFile>(content), options}));
}

Result<Tensor> LoadOnlyTensor(const std::string& path, const ReadOptions& options) {
  const Result<TensorFile> file = OpenTensorFile(path, options);
  if (!file) return Forward(file);
  if (file->tensors.size() > 1) return Fail("{}: it holds {} tensors, not one", path, file->tensors.size());
  return file->tensors.front().load();
}

}  // namespace dumpdiff
