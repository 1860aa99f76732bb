#include "pipeline/sources/pypto/section_goldens.h"

#include <algorithm>

namespace dumpdiff {
namespace {

// The file that a row names for an operand of its call.
constexpr std::string_view kOperandFilePrefix = "tensor_Incast_";

size_t HashOfName(std::string_view name) { return std::hash<std::string_view>()(name); }

// One half hands data to the other on the chip, and the receiving row names no file.
bool IsOfMixHalf(const IndexRow& row) {
  const std::string_view opcode = row[IndexColumn::kOpcode];
  return opcode == "L0C_COPY_UB" || opcode.starts_with("UB_COPY_L1") ||
         (row[IndexColumn::kInputFileNames].empty() && !row[IndexColumn::kInputRawMagics].empty());
}

bool IsIntegerType(const PyptoType* type) { return type != nullptr && type->element && !IsFloat(*type->element); }

}  // namespace

uint32_t TextNumbers::NumberOf(std::string_view text) {
  if (texts_.empty() || texts_[last_] != text) {  // neighbouring rows mostly agree
    const auto [entry, added] = numbers_.try_emplace(std::string(text), static_cast<uint32_t>(texts_.size()));
    if (added) texts_.push_back(entry->first);
    last_ = entry->second;
  }
  return last_;
}

Status SectionGoldens::Add(const IndexRow& row, const std::set<int64_t>& unfinished_paths) {
  using enum IndexColumn;
  if (row[kRawMagic].empty()) return {};
  if (row[kPhase].find(kTensorGraphPhase) != std::string_view::npos) {
    Result<Golden> golden = GoldenOf(row, kRawMagic, false);
    if (!golden) return Forward(golden);
    // An ASSEMBLE saves its raw tensor, however little of it is valid.
    const Shape raw_shape = row[kOpcode] == "ASSEMBLE" ? row.List(kRawShape).value_or(Shape()) : Shape();
    if (raw_shape.size() == golden->shape.size() && raw_shape != golden->ValidShape() &&
        Contains(Box::Whole(raw_shape), Box::Whole(golden->ValidShape()))) {
      golden->form = GoldenForm::kPartOfWhole;
      golden->whole = arena.Keep<int64_t>(raw_shape);
    }
    whole.push_back(*golden);
    return {};
  }
  const std::string_view opcode = row[kOpcode];
  if (row[kCallop].empty()) {
    if (unfinished_paths.empty() || !unfinished_paths.contains(row.Integer(kPathMagic).value_or(-1))) return {};
    NoteResult(row);
    if (!opcode.ends_with("COPY_IN") && !opcode.ends_with("COPY_OUT")) return {};
    return AddOperand(row, GoldenTie::kEarlierPass, opcode.ends_with("COPY_OUT"), GoldenForm::kTile);
  }
  if (row[kPhase].find("_CodegenPreproc") == std::string_view::npos) return {};
  const bool placed = !row[kCallRawMagic].empty() && (opcode == "COPY_IN" || opcode == "COPY_OUT" || opcode == "VIEW");
  if (!placed || opcode != "COPY_OUT") NoteResult(row);
  if (placed) return AddOperand(row, GoldenTie::kPlaced, opcode == "COPY_OUT", GoldenForm::kTile);
  if (IsOfMixHalf(row)) mix_halves.insert(row.Hash(kFuncHash).value_or(0));
  return AddLooseOperands(row);
}

void SectionGoldens::NoteResult(const IndexRow& row) {
  using enum IndexColumn;
  produced_.push_back({HashOfName(row[kFileName]), PyptoTypeByName(row[kDataType]), arena.KeepText(row[kOpcode])});
  if (!row[kOpcode].ends_with("COPY_OUT")) return;
  const Result<Shape> offset = row.List(kCopyOffset);
  const Result<Shape> shape = row.FirstList(kInputValidShapes);
  if (offset && shape && *offset == Shape(offset->size(), 0)) {
    produced_.back().copied_elements = CheckedElementCount(*shape).value_or(-1);
  }
}

Status SectionGoldens::AddLooseOperands(const IndexRow& row) {
  using enum GoldenForm;
  const std::string_view opcode = row[IndexColumn::kOpcode];
  const bool reads_operand = row[IndexColumn::kInputFileNames].find(kOperandFilePrefix) != std::string_view::npos;
  const auto add = [&](bool is_output, GoldenForm form) { return AddOperand(row, GoldenTie::kLoose, is_output, form); };
  if (opcode.ends_with("COPY_IN")) return add(false, kTile);
  if (reads_operand) {
    if (Status added = add(false, opcode == "RESHAPE" ? kReshaped : kNothing); !added) return added;
  }
  if (opcode.ends_with("COPY_OUT")) return add(true, kTile);
  if (opcode == "TRANSPOSE_MOVEOUT") return add(true, kTransposed);
  if (opcode == "INDEX_OUTCAST") return add(true, kUpdated);
  // It has values once its input proves to be a copy that filled the tensor.
  return opcode == "RESHAPE" ? add(true, kNothing) : Status();
}

Result<Golden> SectionGoldens::GoldenOf(const IndexRow& row, IndexColumn raw_magic_column, bool of_input) {
  using enum IndexColumn;
  const Result<int64_t> number = row.Integer(kNumber);
  const Result<int64_t> raw_magic = row.Integer(raw_magic_column);
  const Result<Shape> shape = of_input ? row.FirstList(kInputValidShapes) : row.List(kValidShape);
  if (!number || !raw_magic) return Forward(number ? raw_magic : number);
  if (!shape) return Forward(shape);
  if (!IsPlainFileName(row[kPhase])) return Fail("the phase '{}' lies outside the verify folder", row[kPhase]);
  return Golden{.number = *number,
                .position = row.Position(),
                .file = arena.KeepText(of_input ? row.FirstItem(kInputFileNames) : row[kFileName]),
                .symbol = arena.KeepText(row[kSymbol]),
                .opcode = arena.KeepText(row[kOpcode]),
                .shape = arena.Keep<int64_t>(*shape),
                .type = PyptoTypeByName(row[kDataType]),
                .raw_magic = static_cast<int32_t>(*raw_magic),
                .path = static_cast<int32_t>(row[kPathMagic].empty() ? 0 : row.Integer(kPathMagic).value_or(0)),
                .loops = loops.NumberOf(row[kLoopInfo]),
                .phase = static_cast<uint16_t>(phases.NumberOf(row[kPhase])),
                .nz = row[kFormat] == "TILEOP_NZ"};
}

Result<Golden> SectionGoldens::OperandOf(const IndexRow& row, GoldenTie tie, bool is_output, GoldenForm form) {
  using enum IndexColumn;
  const bool placed = tie == GoldenTie::kPlaced;
  const bool copies_out = is_output && form == GoldenForm::kTile;
  Result<Golden> golden = GoldenOf(row, placed ? kCallRawMagic : kRawMagic, copies_out);
  const Result<int64_t> callop = tie == GoldenTie::kEarlierPass ? 0 : row.Integer(kCallop);
  const bool has_offset = form == GoldenForm::kTile || form == GoldenForm::kTransposed;
  const Result<Shape> offset = has_offset ? row.List(kCopyOffset) : Shape();
  if (!callop) return Forward(callop);
  if (!offset) return Forward(offset);
  if (!golden) return golden;
  golden->offset = arena.Keep<int64_t>(*offset);
  golden->func_hash = row.Hash(kFuncHash).value_or(0);
  golden->callop = static_cast<uint32_t>(*callop);
  golden->op_magic = static_cast<int32_t>(row.Integer(kOpMagic).value_or(0));
  golden->tie = tie;
  golden->form = form;
  golden->is_output = is_output;
  golden->atomic = copies_out && row.IsTrue(kAtomic);
  if (placed) return golden;
  const std::span<const int64_t> read = arena.Keep<int64_t>(row.FirstList(kInputValidShapes).value_or(Shape()));
  golden->whole = is_output ? arena.Keep<int64_t>(row.List(kRawShape).value_or(Shape())) : read;
  if (form == GoldenForm::kTransposed) golden->whole = std::exchange(golden->shape, read);
  if (is_output) return golden;
  golden->raw_magic = static_cast<int32_t>(row.Integer(kInputRawMagics).value_or(0));
  golden->from_outside = row[kInputFileNames].find(kOperandFilePrefix) != std::string_view::npos;
  if (form != GoldenForm::kReshaped) return golden;
  const Shape reshaped = golden->ValidShape();
  golden->shape = read;
  if (!golden->IsEmpty() && CheckedElementCount(reshaped) != CheckedElementCount(golden->ValidShape())) {
    golden->form = GoldenForm::kNothing;
  }
  return golden;
}

Status SectionGoldens::AddOperand(const IndexRow& row, GoldenTie tie, bool is_output, GoldenForm form) {
  constexpr ptrdiff_t kRowsLookedBack = 16;
  const Result<Golden> golden = OperandOf(row, tie, is_output, form);
  if (!golden) return Forward(golden);
  operands.push_back(*golden);
  if (!is_output || (form != GoldenForm::kTile && form != GoldenForm::kNothing)) return {};
  const size_t hash = HashOfName(row.FirstItem(IndexColumn::kInputFileNames));
  const auto end = produced_.rbegin() + std::min(std::ssize(produced_), kRowsLookedBack);
  const auto input = std::find_if(produced_.rbegin(), end, [&](const auto& file) { return file.name_hash == hash; });
  input == end ? unlinked_.push_back({operands.size() - 1, hash}) : Link(operands.size() - 1, *input);
  return {};
}

void SectionGoldens::Link(size_t operand, const ProducedFile& input) {
  Golden& golden = operands[operand];
  if (golden.form == GoldenForm::kNothing) {
    if (input.copied_elements == CheckedElementCount(golden.ValidShape())) golden.form = GoldenForm::kReshaped;
    return;
  }
  // The copy of an integer product to a float tensor also scales it.
  const bool dequantises = IsIntegerType(input.type) && !IsIntegerType(golden.type) && input.opcode.starts_with("A");
  if (dequantises) converting_.push_back(operand);
  golden.type = input.type;
  golden.opcode = input.opcode;
}

void SectionGoldens::UseWholeFile(Golden& golden, const IndexFile& index) {
  const Result<IndexRow> row = index.RowAt(golden.position);
  const Result<Shape> raw_shape = row ? row->List(IndexColumn::kRawShape) : Forward(row);
  if (!raw_shape) return;
  golden.form = GoldenForm::kPartOfWhole;
  golden.file = arena.KeepText((*row)[IndexColumn::kFileName]);
  golden.type = PyptoTypeByName((*row)[IndexColumn::kDataType]);
  golden.whole = arena.Keep<int64_t>(*raw_shape);
}

void SectionGoldens::LinkOutputsToTheirInputs(std::vector<SectionGoldens>& sections, const IndexFile& index) {
  std::unordered_multimap<size_t, std::pair<SectionGoldens*, size_t>> waiting;
  for (SectionGoldens& section : sections) {
    for (const auto& [operand, hash] : section.unlinked_) waiting.emplace(hash, std::pair(&section, operand));
  }
  for (const SectionGoldens& section : sections) {
    for (size_t i = 0; i < section.produced_.size() && !waiting.empty(); ++i) {
      const ProducedFile& input = section.produced_[i];
      for (auto [output, end] = waiting.equal_range(input.name_hash); output != end; output = waiting.erase(output)) {
        output->second.first->Link(output->second.second, input);
      }
    }
  }
  for (SectionGoldens& section : sections) {
    for (const size_t operand : section.converting_) section.UseWholeFile(section.operands[operand], index);
  }
}

}  // namespace dumpdiff
