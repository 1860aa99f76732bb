#include <fmt/ranges.h>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "formats/io/output_file.h"
#include "formats/pypto/profile.h"
#include "formats/text/strings.h"
#include "pipeline/sources/pypto/task_order.h"
#include "pipeline/tools/extract/extract.h"

namespace dumpdiff {
namespace {

using OrderedJson = nlohmann::ordered_json;

void CopyInto(const std::string& path, const std::string& folder) {
  CreateFolder(folder);
  if (std::filesystem::is_regular_file(path)) {
    std::filesystem::copy_file(path, JoinPath(folder, BaseName(path)), std::filesystem::copy_options::skip_existing);
  }
}

class RunPart {
 public:
  RunPart(const DumpedRun& run, const std::set<size_t>& dumps, std::string folder)
      : run_(run), catalog_(*run.inputs.catalog), dumps_(dumps), folder_(std::move(folder)) {}

  void WriteDumps() const {
    const DumpListing& listing = run_.inputs.listing;
    for (const size_t dump : dumps_) {
      const std::string device = fmt::format("dump_tensor/device_{}", listing.DeviceOf(dump).value_or(0));
      CopyInto(listing.DirectoryOf(dump).PathOf(listing[dump].name), JoinPath(folder_, device));
    }
  }

  void AddGoldens(size_t root) {
    for (const size_t dump : dumps_) {
      const TileRecord& tile = run_.records[dump];
      if (tile.golden != nullptr) AddGolden(*tile.golden);
      // The tensor graph's row alone may say that a tensor is in NZ order.
      const Golden* whole = catalog_.WholeTensor(tile.raw_magic);
      if (whole != nullptr && whole->nz) positions_.insert(whole->position);
    }
    if (root >= run_.records.size() && run_.MergedAt(root).golden != nullptr) AddGolden(*run_.MergedAt(root).golden);
  }

  // An input's origin is unknown because the index has a writer of it that left no dump.
  void AddAbsentWriters(size_t input) {
    std::vector<bool> dumped(catalog_.Operands().size());
    for (const TileRecord& tile : run_.records) {
      if (tile.golden != nullptr) dumped[catalog_.NumberOf(*tile.golden)] = true;
    }
    const TileRecord& tile = run_.records[input];
    for (const Golden& golden : catalog_.Operands()) {
      if (!golden.is_output || golden.raw_magic != tile.raw_magic || dumped[catalog_.NumberOf(golden)]) continue;
      const Box box{{golden.offset.begin(), golden.offset.end()}, golden.ValidShape()};
      const bool has_rank = box.offset.size() == tile.box.offset.size() && box.extent.size() == box.offset.size();
      if (has_rank && CheckedElementCount(box.extent) && Overlap(box, tile.box)) positions_.insert(golden.position);
    }
  }

  // A copy's golden is the result of the operation before it, so the rows that make the inputs come too.
  void WriteIndex(const std::string& verify_folder) {
    const IndexFile& index = catalog_.Index();
    std::set<std::string_view> inputs;
    for (const size_t position : positions_)
      inputs.insert(OrRefuse(index.RowAt(position)).FirstItem(IndexColumn::kInputFileNames));
    inputs.erase("");
    for (size_t section = 0; section < index.SectionCount(); ++section) {
      index.ReadSection(section, [&](const IndexRow& row) -> Status {
        const bool is_placed_copy = !row[IndexColumn::kCallRawMagic].empty() && row[IndexColumn::kOpcode] == "COPY_OUT";
        if (!is_placed_copy && inputs.contains(row[IndexColumn::kFileName])) positions_.insert(row.Position());
        return {};
      });
    }
    std::string text(index.HeaderText());
    for (const size_t position : positions_) text += index.LineAt(position);
    CreateFolder(Verify());
    WriteFile(JoinPath(Verify(), kIndexFileName), text);
    if (has_earlier_pass_) CopyInto(JoinPath(verify_folder, kInterpreterChecksFileName), Verify());
  }

  void WriteProfile() const {
    std::map<int32_t, std::map<TaskId, Ticks>> cores;
    for (const size_t dump : dumps_) {
      const TileRecord& tile = run_.records[dump];
      if (tile.execution.Length() > 0) cores[tile.core][IdOf(tile)] = tile.execution;
    }
    OrderedJson profile = OrderedJson::array();
    for (const auto& [core, tasks] : cores) {
      OrderedJson& entry = profile.emplace_back(OrderedJson{{"blockIdx", core}});
      for (const auto& [id, ticks] : tasks) {
        entry["tasks"].push_back(
            {{"taskId", id.task}, {"seqNo", id.seq}, {"execStart", ticks.start}, {"execEnd", ticks.end}});
      }
    }
    if (!cores.empty()) WriteFile(JoinPath(folder_, kProfileFileName), profile.dump(1) + '\n');
  }

  // Keeps the dumps' leaves, their roots, and the tile graphs of those.
  void WriteProgram(const std::string& path) const {
    const Program* program = run_.inputs.program->Get();
    if (program == nullptr) return;
    std::set<int64_t> magics;
    for (const size_t dump : dumps_) {
      const TileRecord& tile = run_.records[dump];
      const CallName name{tile.root_hash, run_.inputs.listing[dump].parsed.callop, tile.func_hash, tile.raw_magic};
      for (const ProgramFunction* leaf : program->ByHash(GraphType::kLeaf, tile.func_hash)) magics.insert(leaf->magic);
      if (const auto site = FindCallSite(*program, name))
        magics.insert({site->tile_graph->magic, site->tile_graph->root_magic});
    }
    const auto cut = [&](Bytes json) { return ProgramWithOnly(magics, json); };
    WriteFile(JoinPath(folder_, kProgramFileName), OrRefuse(ParseFile(path, cut)));
  }

  // Keeps the dumps' tasks and all that they wait for, since a dependency may lead through any of those.
  void WriteTaskGraph() const {
    const TaskGraph* graph = run_.inputs.task_graph->Get();
    if (graph == nullptr) return;
    std::map<TaskId, std::vector<uint32_t>> successors;
    std::vector<TaskId> open;
    for (const size_t dump : dumps_) {
      const TaskId id = IdOf(run_.records[dump]);
      if (graph->Find(id) != nullptr && successors.try_emplace(id).second) open.push_back(id);
    }
    for (size_t next = 0; next < open.size(); ++next) {
      const TaskId id = open[next];
      for (const uint32_t predecessor : graph->Find(id)->predecessors) {
        const auto [entry, added] = successors.try_emplace({id.seq, predecessor});
        entry->second.push_back(id.task);
        if (added) open.push_back(entry->first);
      }
    }
    std::string text = "seqNo,taskId,opmagic,successors\n";
    for (const auto& [id, later] : successors) {
      text += fmt::format("{},{},{},{}\n", id.seq, id.task, graph->Find(id)->callop, fmt::join(later, ","));
    }
    WriteFile(JoinPath(folder_, kTaskGraphFileName), text);
  }

 private:
  std::string Verify() const { return JoinPath(folder_, "verify"); }

  void AddGolden(const Golden& golden) {
    positions_.insert(golden.position);
    has_earlier_pass_ |= golden.tie == GoldenTie::kEarlierPass;
    const std::string path = catalog_.PathOf(golden);
    if (IsPlainFileName(golden.file)) CopyInto(path, JoinPath(Verify(), BaseName(ParentPath(path))));
  }

  const DumpedRun& run_;
  const GoldenCatalog& catalog_;
  const std::set<size_t>& dumps_;
  std::string folder_;
  std::set<size_t> positions_;  // of the rows of the index
  bool has_earlier_pass_ = false;
};

}  // namespace

void WriteRunPart(const DumpedRun& run, const RunLayout& layout, const std::set<size_t>& dumps, size_t root,
                  const std::string& folder) {
  RunPart part(run, dumps, folder);
  part.WriteDumps();
  part.AddGoldens(root);
  const bool begins_at_input = root < run.records.size() && !run.records[root].output;
  if (begins_at_input) part.AddAbsentWriters(root);
  part.WriteIndex(layout.verify_folder);
  part.WriteProfile();
  part.WriteProgram(layout.program);
  if (begins_at_input) part.WriteTaskGraph();
}

}  // namespace dumpdiff
