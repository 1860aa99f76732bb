#include "pipeline/pypto/tile_loader.h"

#include <algorithm>

#include "formats/core/nz_layout.h"

namespace dumpdiff {
namespace {

void Obstruct(LoadedTile& tile, Obstacle obstacle, std::string reason) {
  if (tile.obstacle != Obstacle::kNone) return;
  tile.obstacle = obstacle;
  tile.reason = std::move(reason);
}

bool IsStoredAsNz(const RunInputs& inputs, const LoadedTile& tile) {
  const DumpHeader& header = tile.dump->header;
  if (!inputs.catalog || header.shape.size() < 2 || ElementCount(header.shape) == 0) return false;
  const Golden* whole = inputs.catalog->WholeTensor(header.raw_magic);
  return (tile.match.golden != nullptr && tile.match.golden->nz) || (whole != nullptr && whole->nz);
}

// Nothing, with the obstacle noted, if the elements cannot be put in row-major order.
std::optional<Tensor> DecodeNzTile(LoadedTile& tile, const std::string& path) {
  const DumpHeader& header = tile.dump->header;
  const size_t bytes = header.type->StoredBytes();
  const bool whole = Box{header.offset, header.shape} == Box::Whole(header.raw_shape);
  const size_t padded_bytes = NzLayout(header.shape, bytes).StoredCount() * bytes;
  if (whole && !header.type->packed && tile.dump->Payload().size() == padded_bytes) {
    Tensor tensor = UndoNz(tile.dump->Payload().data(), *header.type->element, header.shape);
    const Status intact = tile.dump->file->CheckIntact();
    if (intact) return tensor;
    Obstruct(tile, Obstacle::kDamaged, intact.error().message);
  } else if (const Result<Tensor> stored = DecodeDump(*tile.dump); !stored) {
    Obstruct(tile, Obstacle::kDamaged, fmt::format("{}: {}", path, stored.error().message));
  } else {
    Obstruct(tile, Obstacle::kNotComparable,
             whole ? "partial NZ dump: the dump ends before the padded NZ tensor does"
                   : "partial NZ dump: a tile cut from a tensor in NZ order is not a block of it");
  }
  return std::nullopt;
}

std::optional<Tensor> DecodeTile(const RunInputs& inputs, size_t item, LoadedTile& tile) {
  const auto path = [&] { return inputs.listing.DirectoryOf(item).PathOf(inputs.listing[item].name); };
  if (!tile.dump->header.type->element) {
    Obstruct(tile, Obstacle::kUnsupportedType, AmbiguousTypeReason(*tile.dump->header.type));
    return std::nullopt;
  }
  if (IsStoredAsNz(inputs, tile)) return DecodeNzTile(tile, path());
  Result<Tensor> tensor = DecodeDump(*tile.dump);
  if (tensor) return std::move(*tensor);
  Obstruct(tile, Obstacle::kDamaged, fmt::format("{}: {}", path(), tensor.error().message));
  return std::nullopt;
}

// The declared tile overhangs the raw tensor and the valid shape, where it holds unrelated memory.
void ClipToValidShape(const Golden* golden, Box& box) {
  if (golden == nullptr || golden->shape.size() != box.extent.size()) return;
  Shape valid = golden->ValidShape();
  for (int64_t& extent : valid) extent = std::clamp<int64_t>(extent, 0, kMaxElements);
  if (golden->type != nullptr) valid = InValues(*golden->type, std::move(valid));
  for (size_t axis = 0; axis < valid.size(); ++axis) box.extent[axis] = std::min(box.extent[axis], valid[axis]);
}

void NoteAbsentGolden(const RunInputs& inputs, LoadedTile& tile) {
  const DumpHeader& header = tile.dump->header;
  if (!inputs.catalog) return Obstruct(tile, Obstacle::kNoGolden, "no goldens");
  if (tile.match.ambiguous_tasks > 0) {
    return Obstruct(
        tile, Obstacle::kNoGolden,
        fmt::format("ambiguous: {} tasks and {} goldens have this place, and no loop values tell them apart",
                    tile.match.ambiguous_tasks, tile.match.ambiguous_goldens));
  }
  Obstruct(tile, Obstacle::kNoGolden,
           fmt::format("no golden: the index has no copy of raw tensor {} at {} in call {}{}{}", header.raw_magic,
                       ShapeText(header.offset), header.callop, header.loops.empty() ? "" : " for ",
                       LoopsText(header.loops)));
}

void NoteUnusableGolden(const Golden& golden, LoadedTile& tile) {
  const Shape& declared = tile.dump->header.shape;
  if (golden.atomic) {
    Obstruct(tile, Obstacle::kNotComparable,
             "atomic output: the tile is a running sum, so the merged tensor is judged");
  } else if (golden.file.empty()) {
    Obstruct(tile, Obstacle::kNoGolden, fmt::format("no golden: row {} of the index names no file", golden.number));
  } else if (golden.type != nullptr && !golden.type->element) {
    Obstruct(tile, Obstacle::kUnsupportedType, AmbiguousTypeReason(*golden.type));
  } else if (golden.shape.size() != declared.size()) {
    Obstruct(tile, Obstacle::kUnusableGolden,
             fmt::format("ranks differ: the dump is {} and its golden {}", ShapeText(declared),
                         ShapeText(golden.ValidShape())));
  } else if (golden.IsEmpty() && ElementCount(declared) > 0) {
    Obstruct(tile, Obstacle::kUnusableGolden, "empty valid shape: the tile holds nothing that counts");
  } else if (!golden.IsEmpty() && tile.box.Empty()) {
    Obstruct(tile, Obstacle::kUnusableGolden,
             "empty dump: it has no element inside its raw tensor, but its golden has");
  }
}

}  // namespace

LoadedTile LoadDump(const RunInputs& inputs, size_t item, const IoPolicy& policy) {
  LoadedTile tile;
  const ListedDump& listed = inputs.listing[item];
  const Directory& directory = inputs.listing.DirectoryOf(item);
  Result<DumpFile> dump = OpenDump(directory, listed.name, policy);
  if (!listed.on_pattern) {
    Obstruct(tile, Obstacle::kDamaged,
             fmt::format("{}: the file name is off the pattern <task>_<seq>_..._<input|output><index>.tdump{}",
                         directory.PathOf(listed.name), dump ? "" : ", and " + dump.error().message));
  }
  if (!dump) Obstruct(tile, Obstacle::kDamaged, std::move(dump.error().message));
  if (tile.obstacle != Obstacle::kNone) return tile;
  tile.dump = std::move(*dump);
  tile.bytes_read = tile.dump->file->Content().size();
  if (inputs.matcher) tile.match = inputs.matcher->Find(item, tile.dump->header);
  tile.box = BoxInRawTensor(tile.dump->header);
  ClipToValidShape(tile.match.golden, tile.box);
  tile.tested = DecodeTile(inputs, item, tile);
  if (tile.tested) tile.tested->view.shape = tile.box.extent;
  return tile;
}

LoadedTile LoadTileAndGolden(const RunInputs& inputs, size_t item, const IoPolicy& policy) {
  LoadedTile tile = LoadDump(inputs, item, policy);
  if (!tile.tested) return tile;
  const Golden* golden = tile.match.golden;
  golden == nullptr ? NoteAbsentGolden(inputs, tile) : NoteUnusableGolden(*golden, tile);
  if (golden == nullptr || tile.obstacle != Obstacle::kNone) return tile;
  if (golden->IsEmpty()) {
    tile.golden = tile.tested;  // as empty as the dump, and without a file
    return tile;
  }
  Result<Tensor> opened = inputs.catalog->Open(*golden, policy, tile.bytes_read);
  if (opened) {
    tile.golden_left_over = opened->view.Count() - ElementCount(tile.box.extent);
    tile.golden = std::move(*opened);
    tile.golden->view.shape = tile.box.extent;
  } else if (opened.error().not_found) {
    Obstruct(tile, Obstacle::kUnusableGolden, "golden file not found: " + inputs.catalog->PathOf(*golden));
  } else {
    Obstruct(tile, Obstacle::kDamaged, "golden " + opened.error().message);
  }
  return tile;
}

}  // namespace dumpdiff
