#include "pipeline/tools/standin/side_files.h"

#include "formats/io/output_file.h"

namespace dumpdiff {
namespace {

std::vector<std::byte> PackedNibbles(const std::vector<std::byte>& codes) {
  std::vector<std::byte> packed(codes.size() / 2);
  for (size_t i = 0; i < packed.size(); ++i) packed[i] = codes[2 * i] | codes[2 * i + 1] << 4;
  return packed;
}

}  // namespace

Status WriteRawDataFile(const std::string& path, const MergedTensor& tensor, const MergedTensors& merger) {
  const PyptoType& type = *tensor.header.type;
  const uint64_t size = ElementCount(tensor.header.raw_shape) * type.StoredBytes();
  if (size > kMaxRawFileBytes) {
    return Fail("{} is not written: {} {} is larger than {} GiB", path, type.name, ShapeText(tensor.header.raw_shape),
                kMaxRawFileBytes >> 30);
  }
  const Shape raw_shape = tensor.RawShape();
  const auto bytes_of = [&](int64_t values) { return values * type.StoredBytes() / (type.packed ? 2 : 1); };
  OutputFile file(path);
  file.Resize(size);
  for (const Piece& piece : tensor.pieces) {
    const Result<Tensor> tile = merger.LoadPiece(piece);
    if (!tile) return Forward(path + " is incomplete", tile);
    const std::vector<std::byte> elements = type.packed ? PackedNibbles(DenseCopy(tile->view)) : DenseCopy(tile->view);
    const int64_t row = raw_shape.empty() ? 1 : piece.box.extent.back();
    const int64_t origin = FlatIndexOf(piece.box.offset, raw_shape);
    for (int64_t first = 0; first < tile->view.Count(); first += row) {
      file.WriteAt(bytes_of(origin + FlatIndexOf(CoordinatesOf(first, piece.box.extent), raw_shape)),
                   AsText(elements).substr(bytes_of(first), bytes_of(row)));
    }
  }
  file.Close();
  return {};
}

}  // namespace dumpdiff
