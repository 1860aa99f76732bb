#include "pipeline/sources/passes/saved_phases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <map>

#include "formats/io/directory.h"
#include "formats/text/strings.h"
#include "pipeline/sources/pypto/interpreter_warnings.h"
#include "pipeline/sources/pypto/run_layout.h"

namespace dumpdiff {
namespace {

using Column = IndexColumn;

// This phase has one row, which names the user's reference outputs and is no operation.
constexpr std::string_view kUserGoldenPhase = "user_golden";

struct IndexSection {
  std::map<std::string_view, std::vector<Operation>> by_phase;
  std::bitset<kIndexColumnCount> has_empty_cell;
  std::vector<IndexProblem> problems;
};

Status ReadMagics(const IndexRow& row, Operation& operation) {
  for (const auto& [column, magic] : {std::pair(Column::kFuncMagic, &operation.func_magic),
                                      {Column::kPathMagic, &operation.path_magic},
                                      {Column::kOpMagic, &operation.op_magic},
                                      {Column::kMagic, &operation.magic},
                                      {Column::kRawMagic, &operation.raw_magic},
                                      {Column::kCallop, &operation.call},
                                      {Column::kCallRawMagic, &operation.call_raw_magic},
                                      {Column::kNumber, &operation.number}}) {
    if (row[column].empty()) continue;
    const Result<int64_t> value = row.Integer(column);
    if (!value) return Forward(value);
    *magic = *value;
  }
  operation.input_raw_magic =
      row.Integer(Column::kInputRawMagics)
          .value_or(ParseInteger(Trim(row.FirstItem(Column::kInputRawMagics))).value_or(kNoMagic));
  return {};
}

Status ReadList(const IndexRow& row, Column column, Shape& target) {
  if (row[column].empty()) return {};
  Result<Shape> list = row.FirstList(column);
  if (!list) return Forward(list);
  const auto is_huge = [](int64_t entry) { return entry > kMaxElements || entry < -kMaxElements; };
  if (list->size() > kMaxRank || std::any_of(list->begin(), list->end(), is_huge)) {
    return Fail("{} is too large", IndexColumnName(column, true));
  }
  target = std::move(*list);
  return {};
}

Result<Operation> ReadOperation(const IndexRow& row) {
  Operation operation{.position = row.Position(),
                      .path = row[Column::kPathName],
                      .loops = row[Column::kLoopInfo],
                      .opcode = row[Column::kOpcode],
                      .symbol = row[Column::kSymbol],
                      .io_flag = row[Column::kIoFlag],
                      .type_name = row[Column::kDataType],
                      .file = row[Column::kFileName],
                      .input_files = row[Column::kInputFileNames],
                      .func_hash = row.Hash(Column::kFuncHash),
                      .time = row.Hash(Column::kTimeStamp).value_or(0),
                      .atomic = row.IsTrue(Column::kAtomic),
                      .in_tensor_graph = row[Column::kFuncGraphType] == "TENSOR_GRAPH"};
  if (!IsPlainFileName(row[Column::kPhase])) return Fail("PHASE_NAME is not the name of a folder");
  if (!operation.file.empty() && !IsPlainFileName(operation.file)) return Fail("FILENAME is not the name of a file");
  Status read = ReadMagics(row, operation);
  if (read) read = ReadList(row, Column::kOffset, operation.valid.offset);
  if (read) read = ReadList(row, Column::kValidShape, operation.valid.extent);
  if (read) read = ReadList(row, Column::kCopyOffset, operation.copy_offset);
  for (const auto& [column, shape] :
       {std::pair(Column::kRawShape, &operation.raw_shape), {Column::kInputValidShapes, &operation.input_shape}}) {
    // Only an operation that saves its raw tensor needs these two shapes.
    if (Status list = ReadList(row, column, *shape); read && operation.SavesRawTensor()) read = std::move(list);
  }
  if (!read) return Forward(read);
  operation.valid.offset.resize(operation.valid.extent.size());
  return operation;
}

IndexSection ReadIndexSection(const IndexFile& index, size_t number) {
  IndexSection section;
  section.problems = index.ReadSection(number, [&](const IndexRow& row) -> Status {
    Result<Operation> operation = ReadOperation(row);
    if (!operation) return Forward(operation);
    if (row[Column::kPhase] != kUserGoldenPhase) section.by_phase[row[Column::kPhase]].push_back(std::move(*operation));
    for (size_t column = 0; column < kIndexColumnCount; ++column) {
      if (row[static_cast<Column>(column)].empty()) section.has_empty_cell.set(column);
    }
    return {};
  });
  return section;
}

std::optional<Phase> PhaseNamed(std::string_view name) {
  if (name == kTensorGraphPhase) return Phase{std::string(name), std::string(name)};
  std::optional<NumberedPass> pass = ParsePassFolder(name);
  if (!pass) return std::nullopt;
  return Phase{std::string(name), std::move(pass->name), pass->number};
}

std::optional<int64_t> NumberOfPass(const SavedPhases& saved, const std::string& pass) {
  for (const Phase& phase : saved.phases) {
    if (phase.pass == pass) return phase.number;
  }
  const std::map<std::string, int64_t> numbers = PassNumbersBeside(saved.folder);
  const auto found = numbers.find(pass);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

// Where the run does not tell the number of a landmark pass, the rows show which side of it they are on.
void AssignGraphForms(SavedPhases& saved) {
  const std::optional<int64_t> first_tiled = NumberOfPass(saved, "ExpandFunction");
  const std::optional<int64_t> first_with_leaves = NumberOfPass(saved, "InferParamIndex");
  for (Phase& phase : saved.phases) {
    if (phase.name == kTensorGraphPhase) continue;
    const auto any = [&](auto holds) { return std::any_of(phase.operations.begin(), phase.operations.end(), holds); };
    if (first_with_leaves ? phase.number >= *first_with_leaves
                          : any([](const Operation& one) { return one.call != kNoMagic; })) {
      phase.form = GraphForm::kLeaves;
    } else if (first_tiled ? phase.number >= *first_tiled
                           : any([](const Operation& one) { return !one.in_tensor_graph; })) {
      phase.form = GraphForm::kTiles;
    }
  }
}

void GatherPhases(std::vector<IndexSection> sections, SavedPhases& saved) {
  std::map<std::string_view, std::vector<Operation>> by_phase;
  std::vector<IndexProblem> problems;
  for (IndexSection& section : sections) {
    for (auto& [name, operations] : section.by_phase) {
      std::move(operations.begin(), operations.end(), std::back_inserter(by_phase[name]));
    }
    saved.has_empty_cell |= section.has_empty_cell;
    problems.insert(problems.end(), section.problems.begin(), section.problems.end());
    section = {};
  }
  saved.warnings = saved.index.Describe(problems);
  for (auto& [name, operations] : by_phase) {
    std::optional<Phase> phase = PhaseNamed(name);
    if (!phase) {
      saved.warnings.push_back(
          fmt::format("{}: the phase '{}' has no pass number and is left out", saved.folder, name));
      continue;
    }
    phase->folder = JoinPath(saved.folder, name);
    phase->operations = std::move(operations);
    // A spreadsheet may have sorted the lines.
    const auto earlier = [](const Operation& a, const Operation& b) { return a.number < b.number; };
    if (!std::is_sorted(phase->operations.begin(), phase->operations.end(), earlier)) {
      std::stable_sort(phase->operations.begin(), phase->operations.end(), earlier);
    }
    saved.phases.push_back(std::move(*phase));
  }
  std::stable_sort(saved.phases.begin(), saved.phases.end(),
                   [](const Phase& a, const Phase& b) { return a.number < b.number; });
}

Result<std::string> FindVerifyFolder(const std::string& path, std::vector<std::string>& warnings) {
  if (!IsFolder(path)) return Fail("{}: there is no such folder", path);
  if (PathExists(JoinPath(path, kIndexFileName))) return path;
  RunLayout layout = LayoutIn(path);
  if (layout.verify_folder.empty()) {
    for (const std::string& name : SubfolderNames(path)) {
      RunLayout below = LayoutIn(JoinPath(path, name));
      if (below.verify_folder.empty()) continue;
      if (!layout.verify_folder.empty()) return Fail("{} holds several runs, such as {}; name one of them", path, name);
      layout = std::move(below);
    }
  }
  if (layout.verify_folder.empty()) return Fail("no goldens: looked for {} in {} and in verify*", kIndexFileName, path);
  warnings = std::move(layout.warnings);
  return layout.verify_folder;
}

}  // namespace

Result<const Phase*> SavedPhases::Find(std::string_view name) const {
  std::vector<std::string_view> all;
  std::array<std::vector<const Phase*>, 3> by_closeness;
  for (const Phase& phase : phases) {
    all.emplace_back(phase.name);
    if (phase.name == name) by_closeness[0].push_back(&phase);
    if (phase.pass == name) by_closeness[1].push_back(&phase);
    if (phase.name.find(name) != std::string::npos) by_closeness[2].push_back(&phase);
  }
  for (const std::vector<const Phase*>& found : by_closeness) {
    if (found.size() == 1) return found.front();
    if (found.size() > 1) {
      return Fail("{}: '{}' may be {} or {}; give the whole name", folder, name, found[0]->name, found[1]->name);
    }
  }
  return Fail("{} has no phase '{}'; it has {}", folder, name, fmt::join(all, ", "));
}

bool SavedPhases::GaveUpOn(const Phase& phase, const PartName& part) const {
  return unfinished.contains({phase.name, std::string(part.path), part.loops});
}

Result<std::shared_ptr<const SavedPhases>> ReadSavedPhases(const std::string& path) {
  std::vector<std::string> warnings;
  const Result<std::string> folder = FindVerifyFolder(path, warnings);
  if (!folder) return Forward(folder);
  Result<IndexFile> index =
      IndexFile::Open(JoinPath(*folder, kIndexFileName),
                      {Column::kNumber, Column::kPhase, Column::kPathName, Column::kLoopInfo, Column::kRawMagic,
                       Column::kRawShape, Column::kDataType, Column::kMagic, Column::kOffset, Column::kValidShape,
                       Column::kCallop, Column::kCallRawMagic, Column::kOpMagic, Column::kOpcode, Column::kCopyOffset,
                       Column::kAtomic, Column::kFileName, Column::kInputValidShapes});
  if (!index) return Forward(index);
  const auto saved = std::make_shared<SavedPhases>(SavedPhases{*folder, std::move(*index)});
  std::vector<IndexSection> sections(saved->index.SectionCount());
  tbb::parallel_for(size_t{0}, sections.size(), [&](size_t i) { sections[i] = ReadIndexSection(saved->index, i); });
  GatherPhases(std::move(sections), *saved);
  if (Status intact = saved->index.CheckIntact(); !intact) return Forward(intact);
  if (saved->phases.empty()) {
    return Fail("{} lists no operation{}", JoinPath(*folder, kIndexFileName),
                saved->warnings.empty() ? "" : "; " + saved->warnings.front());
  }
  saved->warnings.insert(saved->warnings.end(), warnings.begin(), warnings.end());
  saved->checks = ReadInterpreterChecks(*folder, saved->warnings);
  for (const InterpretedPart& part : saved->checks.exceptions) {
    saved->unfinished.emplace(part.phase, part.path_name, LoopsText(SortedByName(part.loops)));
  }
  AssignGraphForms(*saved);
  tbb::parallel_for(size_t{0}, saved->phases.size(), [&](size_t i) { ConnectOperations(saved->phases[i]); });
  return saved;
}

std::map<std::string, int64_t> PassNumbersBeside(const std::string& verify_folder) {
  std::map<std::string, int64_t> numbers;
  if (verify_folder.empty()) return numbers;
  const std::string graphs = JoinPath(ParentPath(verify_folder), "computation_graph");
  for (const std::string& strategy : SubfolderNames(graphs)) {
    if (!strategy.starts_with("Strategy_")) continue;
    for (const std::string& folder : SubfolderNames(JoinPath(graphs, strategy))) {
      if (const std::optional<NumberedPass> pass = ParsePassFolder(folder)) numbers[pass->name] = pass->number;
    }
  }
  return numbers;
}

std::optional<NumberedPass> ParsePassFolder(std::string_view folder) {
  if (TakeUntil('_', folder) != "Pass") return std::nullopt;
  const std::optional<int64_t> number = ParseInteger(TakeUntil('_', folder));
  if (!number || folder.empty()) return std::nullopt;
  return NumberedPass{*number, std::string(folder)};
}

}  // namespace dumpdiff
