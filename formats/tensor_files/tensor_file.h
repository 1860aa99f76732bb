// The one way into every kind of tensor file. The format is told from the content where it can be, else from the name.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/io/input_file.h"
#include "formats/tensor_files/recorded_item.h"

namespace dumpdiff {

// `dtype` and `shape` fill in what a file does not record; they never override what it does.
struct ReadOptions {
  std::optional<ElementType> dtype;
  std::optional<Shape> shape;
  IoPolicy io;
  bool lists_unsaved = false;  // whether what msprobe only describes gets entries too, which cannot be loaded
  bool keeps_digits = false;   // else a text that loses no digit as float32 is read as that
  bool lists_values = false;   // whether the numbers and words in a torch.save dictionary are in the header, as JSON
};

struct TensorEntry {
  std::string name;  // empty in a format that holds one unnamed tensor
  // From any thread, any number of times; it keeps the file open. An error names the file, the tensor and the cause.
  std::function<Result<Tensor>()> load;
  std::string note;          // what was assumed in reading it, such as "V2 read as bfloat16"
  bool lacks_shape = false;  // it has one axis only because neither the file nor the options give a shape
  std::shared_ptr<const RecordedItem> recorded;
};

struct TensorFile {
  std::vector<TensorEntry> tensors;                         // in file order; there is at least one
  std::vector<std::pair<std::string, std::string>> header;  // further facts that the file records
  std::string_view format;                                  // static text
  uint64_t bytes = 0;
  std::vector<std::string> parts;  // of an index: the files beside it that it answers for
};

// Reads the table of contents only. A damaged tensor in a sound file fails when it is loaded. No two tensors have the
// same name: a repeated one gets "~2". A folder stands for the msprobe dump or
// distributed checkpoint in it, and a file that was saved in shards for their index.
Result<TensorFile> OpenTensorFile(const std::string& path, const ReadOptions& options = {});

// The same for the content of a file called `path` that is already in memory. The bytes are copied.
Result<TensorFile> OpenTensorBytes(const std::string& path, Bytes content, const ReadOptions& options = {});

// Fails if the file holds more than one.
Result<Tensor> LoadOnlyTensor(const std::string& path, const ReadOptions& options = {});

}  // namespace dumpdiff
