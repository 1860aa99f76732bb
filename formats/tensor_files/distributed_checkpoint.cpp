#include "formats/tensor_files/distributed_checkpoint.h"

#include <algorithm>
#include <map>

#include "formats/tensor_files/decoded_bytes.h"
#include "formats/tensor_files/pickled_values.h"
#include "formats/tensor_files/torch_tensor.h"
#include "formats/tensor_files/zip_tensors.h"

namespace dumpdiff {
namespace {

struct SavedChunk {
  Shape offset;
  Result<Payload> archive;
};

struct PlacedChunk {
  Box box;
  Tensor tensor;
};

class CheckpointFiles {
 public:
  explicit CheckpointFiles(const ReaderInput& index) : folder_(ParentPath(index.path)) {}

  Result<Payload> ArchiveAt(const PickleNode& place) {
    const std::string_view name = place["relative_path"].text;
    if (!IsPlainFileName(name) || name.size() > 255) return Fail("its file '{}' is not beside it", name.substr(0, 255));
    if (!place["transform_descriptors"].items.empty()) return Fail("it is compressed or otherwise transformed");
    auto found = files_.find(name);
    if (found == files_.end()) {
      if (files_.size() == kMaxCheckpointFiles) return Fail("it is past the limit of {} files", kMaxCheckpointFiles);
      found = files_.emplace(name, InputFile::Open(JoinPath(folder_, name), {8 << 10, 0})).first;
    }
    if (!found->second) return Fail("{}", found->second.error().message);
    const Bytes content = (*found->second)->Content();
    const auto offset = static_cast<uint64_t>(place["offset"].integer);
    const auto length = static_cast<uint64_t>(place["length"].integer);
    if (offset > content.size() || length > content.size() - offset || length == 0)
      return Fail("truncated: its {} bytes at offset {} lie outside {}", length, offset, name);
    return Payload{*found->second, content.subspan(offset, length)};
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const auto& [name, file] : files_) names.emplace_back(name);
    return names;
  }

 private:
  std::string folder_;
  std::map<std::string_view, Result<std::shared_ptr<const InputFile>>> files_;
};

Result<TensorFile> ContentsOfChunk(const SavedChunk& chunk) {
  return chunk.archive.and_then([](const Payload& archive) { return ZipTensorsIn(archive, {}); });
}

Result<PlacedChunk> LoadChunk(const SavedChunk& chunk, const Shape& whole, StoredType type) {
  const Result<TensorFile> file = ContentsOfChunk(chunk);
  if (!file) return Forward(file);
  if (file->tensors.size() != 1) return Fail("a chunk holds {} tensors, not one", file->tensors.size());
  Result<Tensor> tensor = file->tensors.front().load();
  if (!tensor) return Forward(tensor);
  Box box{chunk.offset, tensor->view.shape};
  if (type.packing == Packing::kComplex) box.offset.push_back(0);
  bool fits =
      tensor->view.type == type.element && box.offset.size() == whole.size() && box.extent.size() == whole.size();
  for (size_t axis = 0; fits && !box.Empty() && axis < whole.size(); ++axis)
    fits = box.offset[axis] <= whole[axis] - box.extent[axis];
  if (!fits) {
    return Fail("its chunk {} {} at {} does not fit {} {}", NameOf(tensor->view.type), ShapeText(box.extent),
                ShapeText(box.offset), NameOf(type.element), ShapeText(whole));
  }
  return PlacedChunk{std::move(box), std::move(*tensor)};
}

// `run` is a part of the whole that is contiguous in row-major order.
bool FillRun(const Box& run, std::span<const PlacedChunk> chunks, std::byte* target) {
  constexpr std::byte kCovered{1};
  std::vector<std::byte> marks(ElementCount(run.extent));
  for (const auto& [box, tensor] : chunks) {
    if (!Overlap(box, run)) continue;
    const Box common = Intersection(box, run);
    const Shape offset = RelativeTo(run.offset, common).offset;
    const TensorView part = tensor.view.Slice(RelativeTo(box.offset, common));
    Paste(part, offset, run.extent, target);
    Paste({&kCovered, ElementType::kUint8, common.extent, Shape(offset.size(), 0)}, offset, run.extent, marks.data());
    tensor.storage->DoneReading(part.Span());
  }
  return std::ranges::find(marks, std::byte{0}) == marks.end();
}

Result<Tensor> AssembleChunks(std::span<const SavedChunk> saved, Shape shape, StoredType type) {
  const Result<uint64_t> size = type.BytesFor(shape);
  if (!size) return Forward(size);
  Shape whole = shape;
  if (type.packing == Packing::kComplex) whole.push_back(2);
  std::vector<PlacedChunk> chunks;
  int64_t covered = 0;
  for (const SavedChunk& each : saved) {
    Result<PlacedChunk> chunk = LoadChunk(each, whole, type);
    if (!chunk) return Forward(chunk);
    covered = std::min(covered + chunk->tensor.view.Count(), 2 * kMaxElements);
    if (!chunk->box.Empty()) chunks.push_back(std::move(*chunk));
  }
  if (covered != ElementCount(whole))
    return Fail("its chunks hold {} of its {} elements", covered, ElementCount(whole));
  if (chunks.size() == 1) return chunks.front().tensor;
  const auto width = static_cast<int64_t>(BytesOf(type.element));
  const Result<Payload> dense = DecodeInWindows(*size, [&](uint64_t offset, std::span<std::byte> window) -> Status {
    const int64_t first = static_cast<int64_t>(offset) / width;
    for (const Box& run : Reshaped({{first}, {std::ssize(window) / width}}, {covered}, whole)) {
      if (!FillRun(run, chunks, window.data() + (FlatIndexOf(run.offset, whole) - first) * width))
        return Fail("its chunks overlap, and leave a part of it uncovered");
    }
    return {};
  });
  for (const PlacedChunk& chunk : chunks) {
    if (Status intact = chunk.tensor.CheckIntact(); !intact) return Forward(intact);
  }
  return dense.and_then([&](const Payload& bytes) { return DenseTensorIn(bytes, type, std::move(shape)); });
}

TensorEntry EntryOfChunks(const std::string& name, const PickleNode& description, std::vector<SavedChunk> chunks) {
  const PickleNode& properties = description["properties"];
  const bool is_tuple =
      properties.state != nullptr && properties.Attributes().empty() && !properties.state->items.empty();
  const std::optional<StoredType> type = TorchTypeOf(is_tuple ? *properties.state->items[0] : properties["dtype"]);
  const std::optional<Shape> shape = PickledCounts(description["size"]);
  if (!type || !shape) return ReadyEntry(name, Fail("its dtype is unsupported, or its size impossible"));
  const auto load = [chunks = std::move(chunks), shape = *shape, type = *type] {
    return AssembleChunks(chunks, shape, type);
  };
  return {name, load, type->Note()};
}

// A value that is no tensor may hold some.
void AddTensorsOfValue(const std::string& name, std::span<const SavedChunk> chunks, TensorFile& file) {
  Result<TensorFile> inner =
      chunks.size() == 1 ? ContentsOfChunk(chunks.front()) : Fail("it is not stored exactly once");
  if (!inner) return file.tensors.push_back(ReadyEntry(name, Forward(inner)));
  for (TensorEntry& entry : inner->tensors) {
    entry.name = entry.name.empty() ? name : name + "." + entry.name;
    file.tensors.push_back(std::move(entry));
  }
}

std::span<const PickleNode* const> KeysAndValuesOf(const PickleNode& table) {
  if (table.IsCall()) return table.Added();
  return table.kind == PickleNode::Kind::kDictionary ? std::span(table.items) : std::span<const PickleNode* const>();
}

}  // namespace

bool LooksLikeDistributedCheckpoint(const FileStart& start) {
  return start.name == kCheckpointIndexName && start.text.starts_with('\x80');
}

Result<TensorFile> ReadDistributedCheckpoint(const ReaderInput& input) {
  Bytes rest = input.Content();
  const Result<Pickle> pickle = Pickle::Take(rest);
  if (!pickle) return Forward(pickle);
  const auto values = KeysAndValuesOf(pickle->Root()["state_dict_metadata"]);
  const auto places = KeysAndValuesOf(pickle->Root()["storage_data"]);
  if (places.size() / 2 > kMaxTensorsInFile) return Fail("it is past the limit of {} chunks", kMaxTensorsInFile);
  CheckpointFiles files(input);
  std::map<std::string_view, std::vector<SavedChunk>> chunks;
  for (size_t at = 0; at + 1 < places.size(); at += 2) {
    const PickleNode& index = *places[at];
    chunks[index["fqn"].text.substr(0, kMaxPickledNameBytes + 1)].push_back(
        {PickledCounts(index["offset"]).value_or(Shape()), files.ArchiveAt(*places[at + 1])});
  }
  TensorFile file{.parts = files.Names()};
  for (size_t at = 0; at + 1 < values.size(); at += 2) {
    if (values[at]->text.size() > kMaxPickledNameBytes || file.tensors.size() >= kMaxTensorsInFile)
      return Fail("it is past the limit of {} tensors or {} bytes in a name", kMaxTensorsInFile, kMaxPickledNameBytes);
    const std::string name(values[at]->text);
    std::vector<SavedChunk> own = std::exchange(chunks[values[at]->text], {});
    if (values[at + 1]->Calls("BytesStorageMetadata")) {
      AddTensorsOfValue(name, own, file);
    } else {
      file.tensors.push_back(EntryOfChunks(name, *values[at + 1], std::move(own)));
    }
  }
  return file;
}

}  // namespace dumpdiff
