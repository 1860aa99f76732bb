#include "pipeline/sources/pypto/tile_loader.h"

#include <algorithm>

#include "formats/core/nz_layout.h"

namespace dumpdiff {
namespace {

using enum ObstacleKind;

void Obstruct(LoadedTile& tile, ObstacleKind kind, std::string words, bool exempt = false) {
  if (!tile.obstacle) tile.obstacle = {kind, std::move(words), exempt};
}

bool IsStoredAsNz(const RunInputs& inputs, const LoadedTile& tile) {
  const DumpHeader& header = tile.dump->header;
  if (!inputs.catalog || header.shape.size() < 2 || ElementCount(header.shape) == 0) return false;
  const Golden* whole = inputs.catalog->WholeTensor(header.raw_magic);
  return (tile.match.golden != nullptr && tile.match.golden->nz) || (whole != nullptr && whole->nz);
}

// Puts an NZ tile into row-major order. If it cannot, it notes the obstacle and returns nothing.
std::optional<Tensor> DecodeNzTile(LoadedTile& tile, const std::string& path) {
  const DumpHeader& header = tile.dump->header;
  const size_t bytes = header.type->StoredBytes();
  const bool whole = Box{header.offset, header.shape} == Box::Whole(header.raw_shape);
  const size_t padded_bytes = NzLayout(header.shape, bytes).StoredCount() * bytes;
  if (whole && !header.type->packed && tile.dump->Payload().size() == padded_bytes) {
    Tensor tensor = UndoNz(tile.dump->Payload().data(), *header.type->element, header.shape);
    const Status intact = tile.dump->file->CheckIntact();
    if (intact) return tensor;
    Obstruct(tile, kDamaged, intact.error().message);
  } else if (const Result<Tensor> stored = DecodeDump(*tile.dump); !stored) {
    Obstruct(tile, kDamaged, fmt::format("{}: {}", path, stored.error().message));
  } else {
    Obstruct(tile, kPartialNz,
             whole ? "the dump ends before the padded NZ tensor does"
                   : "a tile cut from a tensor in NZ order is not a block of it");
  }
  return std::nullopt;
}

std::optional<Tensor> DecodeElementsOf(const RunInputs& inputs, size_t item, LoadedTile& tile) {
  const auto path = [&] { return inputs.listing.DirectoryOf(item).PathOf(inputs.listing[item].name); };
  if (!tile.dump->header.type->element) {
    Obstruct(tile, kUnsupportedType, AmbiguousTypeReason(*tile.dump->header.type));
    return std::nullopt;
  }
  if (IsStoredAsNz(inputs, tile)) return DecodeNzTile(tile, path());
  Result<Tensor> tensor = DecodeDump(*tile.dump);
  if (tensor) return std::move(*tensor);
  Obstruct(tile, kDamaged, fmt::format("{}: {}", path(), tensor.error().message));
  return std::nullopt;
}

// The index does not say which two axes were swapped, so this is what all swaps that fit the tile leave valid.
Shape TransposedValidShape(const Shape& before, const Shape& declared) {
  Shape valid = declared;
  for (size_t a = 0; a < before.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      Shape swapped = before;
      std::swap(swapped[a], swapped[b]);
      if (!std::ranges::equal(swapped, declared, std::less_equal())) continue;
      for (size_t axis = 0; axis < valid.size(); ++axis) valid[axis] = std::min(valid[axis], swapped[axis]);
    }
  }
  return valid;
}

// The declared tile overhangs the raw tensor and the valid shape, where it holds unrelated memory.
void ClipToValidShape(const Golden* golden, const DumpHeader& header, Box& box) {
  if (golden == nullptr || golden->form == GoldenForm::kNothing || golden->shape.size() != box.extent.size()) return;
  Shape valid = golden->ValidShape();
  if (golden->form == GoldenForm::kTransposed) valid = TransposedValidShape(valid, header.shape);
  for (size_t axis = 0; golden->IsInWholeFile() && axis < std::min(valid.size(), golden->whole.size()); ++axis) {
    valid[axis] = std::min(valid[axis], std::max<int64_t>(golden->whole[axis], 0) - header.offset[axis]);
  }
  for (int64_t& extent : valid) extent = std::clamp<int64_t>(extent, 0, kMaxElements);
  if (golden->type != nullptr) valid = InValues(*golden->type, std::move(valid));
  for (size_t axis = 0; axis < valid.size(); ++axis) box.extent[axis] = std::min(box.extent[axis], valid[axis]);
}

void NoteAbsentGolden(const RunInputs& inputs, LoadedTile& tile) {
  if (!inputs.catalog) return Obstruct(tile, kNoGoldens, "");
  const DumpHeader& header = tile.dump->header;
  const std::string place =
      fmt::format("raw tensor {} at {} in call {}{}{}", header.raw_magic, ShapeText(header.offset), header.callop,
                  header.loops.empty() ? "" : " for ", LoopsText(header.loops));
  switch (tile.match.absence) {
    case Absence::kUntouched:
      return Obstruct(tile, kUntouched, UntouchedOperand().words, true);
    case Absence::kSeveralIterations:
      return Obstruct(tile, kAmbiguous,
                      fmt::format("{} tasks and {} goldens have this place, and no loop values tell them apart",
                                  tile.match.ambiguous_tasks, tile.match.ambiguous_goldens));
    case Absence::kSeveralOperations:
      return Obstruct(tile, kAmbiguous,
                      fmt::format("several operations may touch {}; {} tells which", place, kProgramFileName));
    case Absence::kInterpreterGaveUp:
      return Obstruct(tile, kInterpreterGaveUp, "it saved no copy of " + place);
    case Absence::kNotInIndex:
      return Obstruct(tile, kNoGolden, "the index has no copy of " + place);
  }
}

// A reshaped golden has the dump's values in order only if the valid ones are adjacent in memory.
bool IsValidPartAdjacent(const Golden& golden, const DumpHeader& header) {
  return Box{header.offset, header.shape} == Box::Whole(header.raw_shape) && !header.shape.empty() &&
         std::equal(golden.shape.begin() + 1, golden.shape.end(), header.shape.begin() + 1);
}

void NoteUnusableGolden(const Golden& golden, LoadedTile& tile) {
  const DumpHeader& header = tile.dump->header;
  const Shape& declared = header.shape;
  if (golden.atomic) {
    Obstruct(tile, kAtomicOutput, "the tile is a running sum, so the merged tensor is judged");
  } else if (golden.form == GoldenForm::kUpdated) {
    Obstruct(tile, kUpdatedInPlace, "the tile depends on the order of the tasks, so the merged tensor is judged");
  } else if (golden.form == GoldenForm::kNothing) {
    Obstruct(tile, kUsedInPlace,
             fmt::format("the interpreter saves no values of what {} {}", golden.opcode,
                         golden.is_output ? "writes here" : "reads"),
             !golden.is_output);
  } else if (golden.file.empty()) {
    Obstruct(tile, kNoGolden, fmt::format("row {} of the index names no file", golden.number));
  } else if (golden.type != nullptr && !golden.type->element) {
    Obstruct(tile, kUnsupportedType, AmbiguousTypeReason(*golden.type));
  } else if (golden.shape.size() != declared.size()) {
    Obstruct(tile, kRanksDiffer,
             fmt::format("the dump is {} and its golden {}", ShapeText(declared), ShapeText(golden.ValidShape())));
  } else if (golden.IsEmpty() && ElementCount(declared) > 0) {
    Obstruct(tile, kEmptyValidShape, "the tile holds nothing that counts", true);
  } else if (!golden.IsEmpty() && tile.box.Empty()) {
    Obstruct(tile, kEmptyDump, "it has no element inside its raw tensor, but its golden has");
  } else if (golden.form == GoldenForm::kReshaped && !IsValidPartAdjacent(golden, header)) {
    Obstruct(tile, kShapesDiffer,
             fmt::format("the dump is {} and its golden, which is reshaped in place, {}", ShapeText(declared),
                         ShapeText(golden.ValidShape())));
  }
}

// Nothing, with the obstacle noted, if the tile is not in it.
std::optional<Result<Tensor>> OpenGoldenOfTile(const GoldenCatalog& catalog, const IoPolicy& policy, LoadedTile& tile,
                                               std::shared_ptr<const InputFile> content) {
  const Golden& golden = *tile.match.golden;
  if (golden.IsInWholeFile() && golden.type != nullptr && CheckedStoredCount(*golden.type, golden.FileShape())) {
    const Shape shape = InValues(*golden.type, golden.FileShape());
    if (shape.size() != tile.box.extent.size() || !Contains(Box::Whole(shape), tile.box)) {
      Obstruct(tile, kShapesDiffer, fmt::format("the tile lies outside its golden, which is {}", ShapeText(shape)));
      return std::nullopt;
    }
    tile.bytes_read += ElementCount(tile.box.extent) * golden.type->StoredBytes();
    return catalog.OpenBox(golden, shape, tile.box, policy);
  }
  Result<Tensor> file = catalog.Open(golden, policy, tile.bytes_read, std::move(content));
  if (!file) return file;
  tile.golden_left_over = file->view.Count() - ElementCount(tile.box.extent);
  file->view.shape = tile.box.extent;
  return file;
}

void MapDump(const RunInputs& inputs, size_t item, const IoPolicy& policy, LoadedTile& tile,
             std::shared_ptr<const InputFile> content = nullptr) {
  const ListedDump& listed = inputs.listing[item];
  const Directory& directory = inputs.listing.DirectoryOf(item);
  Result<DumpFile> dump =
      content ? AsDump(std::move(content), directory, listed.name) : OpenDump(directory, listed.name, policy);
  if (!listed.on_pattern) {
    Obstruct(tile, kDamaged,
             fmt::format("{}: the file name is off the pattern <task>_<seq>_..._<input|output><index>.tdump{}",
                         directory.PathOf(listed.name), dump ? "" : ", and " + dump.error().message));
  }
  if (!dump) Obstruct(tile, kDamaged, std::move(dump.error().message));
  if (tile.obstacle) return;
  tile.dump = std::move(*dump);
  tile.bytes_read = tile.dump->file->Content().size();
}

void DecodeTile(const RunInputs& inputs, size_t item, LoadedTile& tile, const Golden* instead = nullptr) {
  if (!tile.dump) return;
  if (inputs.matcher) tile.match = instead != nullptr ? Match{instead} : inputs.matcher->Find(item, tile.dump->header);
  tile.box = BoxInRawTensor(tile.dump->header);
  ClipToValidShape(tile.match.golden, tile.dump->header, tile.box);
  tile.tested = DecodeElementsOf(inputs, item, tile);
  if (tile.tested) tile.tested->view.shape = tile.box.extent;
}

// Where it does not, this gives the tile its obstacle or its empty golden.
bool NeedsGoldenFile(const RunInputs& inputs, LoadedTile& tile) {
  if (!tile.tested) return false;
  const Golden* golden = tile.match.golden;
  golden == nullptr ? NoteAbsentGolden(inputs, tile) : NoteUnusableGolden(*golden, tile);
  if (golden == nullptr || tile.obstacle) return false;
  if (golden->IsEmpty()) tile.golden = tile.tested;  // as empty as the dump, and without a file
  return !tile.golden;
}

void LoadGoldenFile(const RunInputs& inputs, const IoPolicy& policy, LoadedTile& tile,
                    std::shared_ptr<const InputFile> content = nullptr) {
  std::optional<Result<Tensor>> opened = OpenGoldenOfTile(*inputs.catalog, policy, tile, std::move(content));
  if (!opened) return;
  if (*opened) {
    tile.golden = std::move(**opened);
  } else if (opened->error().not_found) {
    Obstruct(tile, kGoldenFileNotFound, inputs.catalog->PathOf(*tile.match.golden));
  } else {
    Obstruct(tile, kDamaged, "golden " + opened->error().message);
  }
}

}  // namespace

LoadedTile LoadDump(const RunInputs& inputs, size_t item, const IoPolicy& policy, const Golden* instead) {
  LoadedTile tile;
  MapDump(inputs, item, policy, tile);
  DecodeTile(inputs, item, tile, instead);
  return tile;
}

void LoadGolden(const RunInputs& inputs, const IoPolicy& policy, LoadedTile& tile) {
  if (NeedsGoldenFile(inputs, tile)) LoadGoldenFile(inputs, policy, tile);
}

void LoadTogether(const RunInputs& inputs, std::span<const TileToLoad> tiles, const IoPolicy& policy) {
  std::vector<ExpectedFile> dumps;
  dumps.reserve(tiles.size());
  for (const TileToLoad& each : tiles)
    dumps.push_back({&inputs.listing.DirectoryOf(each.item), inputs.listing[each.item].name, each.expected_size});
  ReadTogether(dumps, policy);
  std::vector<ExpectedFile> goldens;
  std::vector<LoadedTile*> in_need;
  goldens.reserve(tiles.size());
  in_need.reserve(tiles.size());
  for (size_t i = 0; i < tiles.size(); ++i) {
    LoadedTile& tile = *tiles[i].tile;
    MapDump(inputs, tiles[i].item, policy, tile, std::move(dumps[i].content));
    DecodeTile(inputs, tiles[i].item, tile);
    if (!NeedsGoldenFile(inputs, tile)) continue;
    const Golden& golden = *tile.match.golden;
    goldens.push_back(golden.IsInWholeFile() ? ExpectedFile() : inputs.catalog->FileOf(golden));
    in_need.push_back(&tile);
  }
  ReadTogether(goldens, policy);
  for (size_t i = 0; i < goldens.size(); ++i)
    LoadGoldenFile(inputs, policy, *in_need[i], std::move(goldens[i].content));
}

}  // namespace dumpdiff
