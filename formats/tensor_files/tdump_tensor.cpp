#include "formats/tensor_files/tdump_tensor.h"

#include "formats/core/nz_layout.h"
#include "formats/pypto/dump_file.h"

namespace dumpdiff {
namespace {

// Only the index says which tensors are in NZ order, but a whole one with padding gives itself away by its size.
bool IsPaddedNzDump(const DumpFile& dump) {
  const DumpHeader& header = dump.header;
  const bool whole = Box{header.offset, header.shape} == Box::Whole(header.raw_shape);
  if (!whole || header.shape.size() < 2 || !header.type->element || header.type->packed) return false;
  const size_t width = header.type->StoredBytes();
  const size_t plain = ElementCount(header.shape) * width;
  return plain > 0 && dump.Payload().size() > plain &&
         dump.Payload().size() == NzLayout(header.shape, width).StoredCount() * width;
}

Result<Tensor> TileOfDump(const DumpFile& dump) {
  if (IsPaddedNzDump(dump)) return UndoNz(dump.Payload().data(), *dump.header.type->element, dump.header.shape);
  Result<Tensor> tile = DecodeDump(dump);
  if (tile) tile->view.shape = BoxInRawTensor(dump.header).extent;
  return tile;
}

}  // namespace

Result<TensorFile> ReadTdumpTensor(const ReaderInput& input) {
  Result<DumpHeader> decoded = DecodeDumpHeader(input.Content(), BaseName(input.path));
  if (!decoded) return Forward(decoded);
  const DumpFile dump{std::move(*decoded), input.file};
  const DumpHeader& header = dump.header;
  std::string note;
  if (!Contains(Box::Whole(header.raw_shape), {header.offset, header.shape})) note = "tile cut to its raw tensor";
  if (IsPaddedNzDump(dump)) note = "NZ layout undone";
  return TensorFile{{{"", [dump] { return TileOfDump(dump); }, note}},
                    {{"generation", std::to_string(header.generation)},
                     {"callop", std::to_string(header.callop)},
                     {"task", std::to_string(header.TaskWithoutFlags())},
                     {"core", std::to_string(header.core)},
                     {"func_hash", std::to_string(header.func_hash)},
                     {"root_hash", std::to_string(header.root_hash)},
                     {"raw_magic", std::to_string(header.raw_magic)},
                     {"time_stamp", std::to_string(header.time_stamp)},
                     {"address", fmt::format("{:#x}", header.address)},
                     {"type", std::string(header.type->name)},
                     {"tile_shape", ShapeText(header.shape)},
                     {"offset", ShapeText(header.offset)},
                     {"raw_shape", ShapeText(header.raw_shape)},
                     {"loops", LoopsText(header.loops)}}};
}

}  // namespace dumpdiff
