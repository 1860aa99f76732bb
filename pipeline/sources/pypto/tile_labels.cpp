#include <fmt/compile.h>

#include "formats/core/made_by.h"
#include "pipeline/sources/pypto/tile_loader.h"

namespace dumpdiff {
namespace {

std::string KeyOf(std::optional<int64_t> device, const DumpHeader& header, std::string_view operand,
                  std::string_view loops) {
  constexpr size_t kRoomForTheRun = 16;
  std::array<char, 512> text;  // a header has at most 16 axes
  char* end = device ? fmt::format_to(text.data(), FMT_COMPILE("{}"), *device) : text.data();
  end = fmt::format_to(end, FMT_COMPILE("|{}|{}|{}|"), header.callop, header.raw_magic, operand);
  end = WriteShape(header.offset, end);
  *end++ = '|';
  std::string key;
  key.reserve(end - text.data() + loops.size() + kRoomForTheRun);
  key.append(text.data(), end - text.data());
  header.loops.size() > 1 ? key += LoopsText(SortedByName(header.loops)) : key += loops;
  return key;
}

}  // namespace

std::string TileKey(std::optional<int64_t> device, const DumpHeader& header, Operand operand) {
  return KeyOf(device, header, OperandText(operand), LoopsText(header.loops));
}

Pair PairOfTile(const RunInputs& inputs, size_t item, const LoadedTile& tile) {
  const ListedDump& listed = inputs.listing[item];
  Pair pair{{.device = inputs.listing.DeviceOf(item), .name = std::string(listed.name), .kind = RowKind::kTile}};
  Labels& labels = pair.labels;
  if (!tile.dump) {
    labels.key = fmt::format("{}|{}", DeviceText(labels.device), listed.name);
    return pair;
  }
  const DumpHeader& header = tile.dump->header;
  labels.task.emplace(MadeBy{[&] {
    return TaskLabels{header.callop,    header.TaskWithoutFlags(),          listed.parsed.seq, header.core,
                      header.func_hash, OperandText(listed.parsed.operand), header.offset,     LoopsText(header.loops)};
  }});
  labels.kernel.emplace().func_hash = header.func_hash;
  labels.key = KeyOf(labels.device, header, labels.task->operand, labels.task->loops);
  pair.dtype = header.type->Label();
  pair.shape = tile.box.extent;
  pair.subject.kernel = header.func_hash;
  const Golden* golden = tile.match.golden;
  if (golden == nullptr) return pair;
  const Golden* whole = golden->symbol.empty() ? inputs.catalog->WholeTensor(header.raw_magic) : nullptr;
  pair.subject.symbol = (whole != nullptr ? whole : golden)->symbol;
  pair.subject.opcodes = {golden->is_output ? "COPY_OUT" : "", golden->opcode};
  return pair;
}

}  // namespace dumpdiff
