// Reads the index into a GoldenCatalog: its sections in parallel, then the links between them.
#include <tbb/parallel_for.h>

#include <algorithm>
#include <map>

#include "formats/text/strings.h"
#include "pipeline/pypto/dump_listing.h"
#include "pipeline/pypto/golden_catalog.h"

namespace dumpdiff {

// Gives each distinct text a number.
class TextNumbers {
 public:
  uint32_t NumberOf(std::string_view text) {
    if (texts_.empty() || texts_[last_] != text) {  // neighbouring rows mostly agree
      const auto [entry, added] = numbers_.try_emplace(std::string(text), static_cast<uint32_t>(texts_.size()));
      if (added) texts_.push_back(entry->first);
      last_ = entry->second;
    }
    return last_;
  }
  const std::vector<std::string_view>& Texts() const { return texts_; }

 private:
  std::unordered_map<std::string, uint32_t> numbers_;
  std::vector<std::string_view> texts_;
  uint32_t last_ = 0;
};

namespace {

// A result within a call, which a later COPY_OUT may name as its input.
struct ProducedFile {
  size_t name_hash;
  const PyptoType* type;
  std::string_view opcode;
};

// The goldens of one section. Their phases and loops are numbered within it.
class SectionGoldens {
 public:
  Status Add(const IndexRow& row) {
    const std::string_view phase = row[IndexColumn::kPhase];
    if (row[IndexColumn::kRawMagic].empty()) return {};
    if (phase.find(kTensorGraphPhase) != std::string_view::npos)
      return AddGolden(row, IndexColumn::kRawMagic, false, whole);
    if (phase.find("_CodegenPreproc") == std::string_view::npos || row[IndexColumn::kCallop].empty()) return {};
    const std::string_view opcode = row[IndexColumn::kOpcode];
    const bool copies_out = opcode == "COPY_OUT";
    if (!copies_out) {
      produced.push_back({std::hash<std::string_view>()(row[IndexColumn::kFileName]),
                          PyptoTypeByName(row[IndexColumn::kDataType]), Keep(opcode)});
    }
    const bool copies = copies_out || opcode == "COPY_IN" || opcode == "VIEW";
    if (!copies || row[IndexColumn::kCallRawMagic].empty()) return {};
    return AddOperand(row, copies_out);
  }

  std::unique_ptr<std::pmr::monotonic_buffer_resource> arena = std::make_unique<std::pmr::monotonic_buffer_resource>();
  TextNumbers phases;
  TextNumbers loops;
  std::vector<Golden> operands;
  std::vector<Golden> whole;
  std::vector<ProducedFile> produced;
  std::vector<size_t> unlinked;  // outputs whose input was not among the rows just before them
  std::vector<IndexProblem> problems;

 private:
  template <typename T>
  std::span<const T> KeepItems(std::span<const T> items) {
    if (items.empty()) return {};
    T* copy = std::pmr::polymorphic_allocator<T>(arena.get()).allocate(items.size());
    return {copy, std::copy(items.begin(), items.end(), copy)};
  }

  std::string_view Keep(std::string_view text) {
    const std::span<const char> copy = KeepItems<char>(text);
    return {copy.data(), copy.size()};
  }

  Status AddGolden(const IndexRow& row, IndexColumn raw_magic_column, bool copies_out, std::vector<Golden>& goldens) {
    const Result<int64_t> number = row.Integer(IndexColumn::kNumber);
    const Result<int64_t> raw_magic = row.Integer(raw_magic_column);
    const Result<Shape> shape =
        copies_out ? row.FirstList(IndexColumn::kInputValidShapes) : row.List(IndexColumn::kValidShape);
    if (!number || !raw_magic) return Forward(number ? raw_magic : number);
    if (!shape) return Forward(shape);
    const std::string_view phase = row[IndexColumn::kPhase];
    if (!IsPlainFileName(phase)) return Fail("the phase '{}' lies outside the verify folder", phase);
    goldens.push_back(
        {.number = *number,
         .position = row.Position(),
         .file = Keep(copies_out ? row.FirstItem(IndexColumn::kInputFileNames) : row[IndexColumn::kFileName]),
         .symbol = Keep(row[IndexColumn::kSymbol]),
         .opcode = Keep(row[IndexColumn::kOpcode]),
         .shape = KeepItems<int64_t>(*shape),
         .type = PyptoTypeByName(row[IndexColumn::kDataType]),
         .raw_magic = static_cast<int32_t>(*raw_magic),
         .loops = loops.NumberOf(row[IndexColumn::kLoopInfo]),
         .phase = static_cast<uint16_t>(phases.NumberOf(phase)),
         .is_output = copies_out,
         .atomic = copies_out && row.IsTrue(IndexColumn::kAtomic),
         .nz = row[IndexColumn::kFormat] == "TILEOP_NZ"});
    return {};
  }

  Status AddOperand(const IndexRow& row, bool copies_out) {
    constexpr ptrdiff_t kRowsLookedBack = 16;
    const Result<int64_t> callop = row.Integer(IndexColumn::kCallop);
    const Result<Shape> offset = row.List(IndexColumn::kCopyOffset);
    if (!callop) return Forward(callop);
    if (!offset) return Forward(offset);
    if (Status added = AddGolden(row, IndexColumn::kCallRawMagic, copies_out, operands); !added) return added;
    Golden& golden = operands.back();
    golden.callop = static_cast<uint32_t>(*callop);
    golden.offset = KeepItems<int64_t>(*offset);
    golden.func_hash = row.Hash(IndexColumn::kFuncHash).value_or(0);
    golden.op_magic = static_cast<int32_t>(row.Integer(IndexColumn::kOpMagic).value_or(0));
    if (!copies_out) return {};
    const size_t hash = std::hash<std::string_view>()(golden.file);
    const auto end = produced.rbegin() + std::min(std::ssize(produced), kRowsLookedBack);
    const auto input = std::find_if(produced.rbegin(), end, [&](const auto& file) { return file.name_hash == hash; });
    if (input == end) {
      unlinked.push_back(operands.size() - 1);
    } else {
      golden.type = input->type;
      golden.opcode = input->opcode;
    }
    return {};
  }
};

// An output's golden is the input of its COPY_OUT, in that input's type. One with no row keeps the COPY_OUT's type.
void LinkDistantInputs(std::vector<SectionGoldens>& sections) {
  std::unordered_multimap<size_t, Golden*> waiting;
  for (SectionGoldens& section : sections) {
    for (const size_t index : section.unlinked) {
      waiting.emplace(std::hash<std::string_view>()(section.operands[index].file), &section.operands[index]);
    }
  }
  for (const SectionGoldens& section : sections) {
    for (size_t i = 0; i < section.produced.size() && !waiting.empty(); ++i) {
      const ProducedFile& input = section.produced[i];
      for (auto [output, end] = waiting.equal_range(input.name_hash); output != end; output = waiting.erase(output)) {
        output->second->type = input.type;
        output->second->opcode = input.opcode;
      }
    }
  }
}

}  // namespace

class CatalogBuilder {
 public:
  explicit CatalogBuilder(GoldenCatalog& catalog) : catalog_(catalog) {}

  void Join(std::vector<SectionGoldens>& sections, const std::string& verify_folder) {
    LinkDistantInputs(sections);
    size_t operands = 0;
    for (const SectionGoldens& section : sections) operands += section.operands.size();
    catalog_.operands_.reserve(operands);
    for (SectionGoldens& section : sections) Append(std::move(section));
    for (const std::string_view phase : phases_.Texts()) {
      const std::string path = JoinPath(verify_folder, phase);
      const bool hold = operands >= kFilesWorthADescriptor && catalog_.phases_.size() < 4;
      catalog_.phases_.push_back(hold ? Directory::Held(path) : Directory(path));
    }
    for (auto& [raw_magic, goldens] : catalog_.whole_tensors_) {
      std::stable_sort(goldens.begin(), goldens.end(),
                       [](const Golden& a, const Golden& b) { return a.number < b.number; });
    }
  }

 private:
  void Append(SectionGoldens section) {
    std::vector<uint32_t> phases;
    std::vector<uint32_t> loops;
    for (const std::string_view text : section.phases.Texts()) phases.push_back(phases_.NumberOf(text));
    for (const std::string_view text : section.loops.Texts()) {
      Loops sorted = SortedByName(ParseLoops(text));
      loops.push_back(loops_.NumberOf(LoopsText(sorted)));
      if (loops.back() == catalog_.loop_sets_.size()) catalog_.loop_sets_.push_back(std::move(sorted));
    }
    const auto renumbered = [&](Golden golden) {
      golden.phase = static_cast<uint16_t>(phases[golden.phase]);
      golden.loops = loops[golden.loops];
      return golden;
    };
    for (const Golden& golden : section.operands) catalog_.operands_.push_back(renumbered(golden));
    for (const Golden& golden : section.whole) catalog_.whole_tensors_[golden.raw_magic].push_back(renumbered(golden));
    catalog_.arenas_.push_back(std::move(section.arena));
  }

  GoldenCatalog& catalog_;
  TextNumbers phases_;
  TextNumbers loops_;
};

Result<GoldenCatalog> GoldenCatalog::Load(const std::string& verify_folder, StageClock& clock,
                                          std::vector<std::string>& warnings) {
  using enum IndexColumn;
  Result<IndexFile> index =
      IndexFile::Open(JoinPath(verify_folder, kIndexFileName),
                      {kNumber, kPhase, kLoopInfo, kRawMagic, kDataType, kFormat, kValidShape, kCallop, kCallRawMagic,
                       kOpcode, kCopyOffset, kAtomic, kFileName, kInputFileNames, kInputValidShapes});
  if (!index) return Forward("cannot read the golden index", index);
  std::vector<SectionGoldens> sections(index->SectionCount());
  tbb::parallel_for(size_t{0}, sections.size(), [&](size_t number) {
    const StageClock::Scope parsing(clock, Stage::kParseIndex);
    SectionGoldens& section = sections[number];
    section.problems = index->ReadSection(number, [&](const IndexRow& row) { return section.Add(row); });
    section.operands.shrink_to_fit();
  });
  const StageClock::Scope linking(clock, Stage::kLinkIndex);
  std::vector<IndexProblem> problems;
  for (const SectionGoldens& section : sections) {
    problems.insert(problems.end(), section.problems.begin(), section.problems.end());
  }
  for (std::string& warning : index->Describe(problems)) warnings.push_back(std::move(warning));
  index->DoneReading();
  if (Status intact = index->CheckIntact(); !intact) return Forward(intact);
  GoldenCatalog catalog;
  catalog.index_ = std::move(*index);
  CatalogBuilder(catalog).Join(sections, verify_folder);
  if (catalog.operands_.empty()) {
    warnings.push_back(
        fmt::format("{}: no COPY_IN or COPY_OUT rows of a CodegenPreproc phase, so no tile has a golden; "
                    "pass_verify_pass_filter must keep that pass",
                    JoinPath(verify_folder, kIndexFileName)));
  }
  return catalog;
}

}  // namespace dumpdiff
