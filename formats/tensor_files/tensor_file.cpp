#include "formats/tensor_files/tensor_file.h"

#include "formats/tensor_files/format_table.h"
#include "formats/tensor_files/text_tensor.h"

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

Result<TensorFile> ReadByFormat(const ReaderInput& input) {
  const std::string name = BaseName(input.path);
  const FileStart start{name, AsText(input.Content()).substr(0, FileStart::kBytes)};
  const TensorFormat* format = FormatOf(start);
  if (format == nullptr) {
    if (start.text.empty()) return Fail("the file is empty");
    if (IsText(start)) format = FormatOf({"", "# shape:"});  // whose reader names the line that is no number
    if (format == nullptr) return Fail("not a known kind of tensor file");
  }
  Result<TensorFile> file = format->read(input);
  if (file && file->format.empty()) file->format = format->name;
  return file;
}

}  // namespace

Result<TensorFile> OpenTensorFile(const std::string& path, const ReadOptions& options) {
  Result<std::shared_ptr<const InputFile>> opened = InputFile::Open(path, options.io);
  if (!opened) return Forward(opened);
  const auto input = std::make_shared<const ReaderInput>(ReaderInput{path, std::move(*opened), options});
  Result<TensorFile> file = ReadByFormat(*input);
  if (Status intact = input->file->CheckIntact(); !intact) return Forward(intact);
  if (!file) return Forward(path, file);
  if (file->tensors.empty()) return Fail("{}: it holds no tensors", path);
  file->bytes = input->Content().size();
  for (TensorEntry& entry : file->tensors) GuardLoading(input, entry);
  return file;
}

Result<Tensor> LoadOnlyTensor(const std::string& path, const ReadOptions& options) {
  const Result<TensorFile> file = OpenTensorFile(path, options);
  if (!file) return Forward(file);
  if (file->tensors.size() > 1) return Fail("{}: it holds {} tensors, not one", path, file->tensors.size());
  return file->tensors.front().load();
}

}  // namespace dumpdiff
