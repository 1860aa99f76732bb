#include "pipeline/pypto/tile_labels.h"

namespace dumpdiff {
namespace {

std::string DeviceText(std::optional<int64_t> device) { return device ? std::to_string(*device) : ""; }

}  // namespace

std::string TileKey(std::optional<int64_t> device, const DumpHeader& header, Operand operand) {
  return fmt::format("{}|{}|{}|{}|{}|{}", DeviceText(device), header.callop, header.raw_magic, OperandText(operand),
                     ShapeText(header.offset),
                     header.loops.size() > 1 ? LoopsText(SortedByName(header.loops)) : LoopsText(header.loops));
}

void LabelTile(const DumpListing& listing, size_t item, const LoadedTile& tile, Row& row) {
  const ListedDump& listed = listing[item];
  row.device = listing.DeviceOf(item);
  row.name = listed.name;
  row.kind = RowKind::kTile;
  if (!tile.dump) {
    row.key = fmt::format("{}|{}", DeviceText(row.device), listed.name);
    return;
  }
  const DumpHeader& header = tile.dump->header;
  row.dtype = header.type->Label();
  row.shape = tile.box.extent;
  row.task = {header.callop,    header.TaskWithoutFlags(),          listed.parsed.seq, header.core,
              header.func_hash, OperandText(listed.parsed.operand), header.offset,     LoopsText(header.loops)};
  row.key = TileKey(row.device, header, listed.parsed.operand);
}

Subject SubjectOfTile(const RunInputs& inputs, const LoadedTile& tile, const Row& row) {
  Subject subject{.name = row.name};
  if (tile.dump) subject.kernel = tile.dump->header.func_hash;
  const Golden* golden = tile.match.golden;
  if (golden == nullptr) return subject;
  const Golden* whole = golden->symbol.empty() ? inputs.catalog->WholeTensor(tile.dump->header.raw_magic) : nullptr;
  subject.symbol = (whole != nullptr ? whole : golden)->symbol;
  subject.opcodes = {golden->is_output ? "COPY_OUT" : "", golden->opcode};
  return subject;
}

}  // namespace dumpdiff
