// Reads the index into a GoldenCatalog: its sections in parallel, then the links between them.
#include <tbb/parallel_for.h>

#include <algorithm>

#include "formats/text/strings.h"
#include "pipeline/model/parallel_parts.h"
#include "pipeline/sources/pypto/dump_listing.h"
#include "pipeline/sources/pypto/golden_catalog.h"
#include "pipeline/sources/pypto/interpreter_warnings.h"
#include "pipeline/sources/pypto/section_goldens.h"

namespace dumpdiff {

namespace {

std::vector<InterpretedPart> UnfinishedCodegenParts(const std::string& verify_folder,
                                                    std::vector<std::string>& warnings) {
  InterpreterChecks checks = ReadInterpreterChecks(verify_folder, warnings);
  if (!checks.failures.empty()) {
    warnings.push_back(
        fmt::format("{}: the goldens themselves fail PyPTO's own check, first in {}; `dumpdiff passes` "
                    "finds where they change",
                    verify_folder, PartText(checks.failures.front())));
  }
  std::erase_if(checks.exceptions,
                [](const InterpretedPart& part) { return !part.phase.ends_with("_CodegenPreproc"); });
  std::ranges::stable_sort(checks.exceptions, {}, &InterpretedPart::path_magic);
  return std::move(checks.exceptions);
}

}  // namespace

class CatalogBuilder {
 public:
  explicit CatalogBuilder(GoldenCatalog& catalog) : catalog_(catalog) {}

  void Join(std::vector<SectionGoldens>& sections, const std::string& verify_folder) {
    SectionGoldens::LinkOutputsToTheirInputs(sections, catalog_.index_);
    size_t operands = 0;
    std::vector<Renumbering> renumberings;
    for (SectionGoldens& section : sections) {
      renumberings.push_back(AddAllButOperands(section));
      renumberings.back().first_operand = std::exchange(operands, operands + section.operands.size());
    }
    catalog_.operands_ = LargeVector<Golden>(operands);
    ForEachInParallel(sections.size(), 1, [&](size_t i) {
      const SectionGoldens section = std::move(sections[i]);
      std::ranges::transform(section.operands, catalog_.operands_.data() + renumberings[i].first_operand,
                             std::cref(renumberings[i]));
    });
    for (const std::string_view phase : phases_.Texts()) {
      const std::string path = JoinPath(verify_folder, phase);
      const bool hold = operands >= kFilesWorthADescriptor && catalog_.phases_.size() < 4;
      catalog_.phases_.push_back(hold ? Directory::Held(path) : Directory(path));
    }
    IndexWholes();
  }

 private:
  // From a section's numbers to the catalog's.
  struct Renumbering {
    std::vector<uint32_t> phases;
    std::vector<uint32_t> loops;
    size_t first_operand = 0;

    Golden operator()(Golden golden) const {
      golden.phase = static_cast<uint16_t>(phases[golden.phase]);
      golden.loops = loops[golden.loops];
      return golden;
    }
  };

  void IndexWholes() {
    std::vector<Golden>& wholes = catalog_.wholes_;
    std::ranges::stable_sort(wholes, {},
                             [](const Golden& golden) { return std::pair(golden.raw_magic, golden.number); });
    std::vector<const Loops*> loops;
    for (uint32_t i = 0; i < wholes.size(); ++i) {
      catalog_.wholes_of_magic_.try_emplace(wholes[i].raw_magic, LoopLookup::Range{i}).first->second.end = i + 1;
      loops.push_back(&catalog_.loop_sets_[wholes[i].loops]);
    }
    catalog_.whole_loops_ = std::make_unique<LoopLookup>(std::move(loops));
  }

  Renumbering AddAllButOperands(SectionGoldens& section) {
    Renumbering renumbered;
    auto& [phases, loops, first_operand] = renumbered;
    for (const std::string_view text : section.phases.Texts()) phases.push_back(phases_.NumberOf(text));
    for (const std::string_view text : section.loops.Texts()) {
      Loops sorted = SortedByName(ParseLoops(text));
      loops.push_back(loops_.NumberOf(LoopsText(sorted)));
      if (loops.back() == catalog_.loop_sets_.size()) catalog_.loop_sets_.push_back(std::move(sorted));
    }
    for (const Golden& golden : section.whole) catalog_.wholes_.push_back(renumbered(golden));
    catalog_.mix_halves_.merge(section.mix_halves);
    catalog_.arenas_.push_back(std::move(section.arena));
    return renumbered;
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
  GoldenCatalog catalog;
  catalog.unfinished_parts_ = UnfinishedCodegenParts(verify_folder, warnings);
  std::set<int64_t> unfinished_paths;
  for (const InterpretedPart& part : catalog.unfinished_parts_) unfinished_paths.insert(part.path_magic);
  std::vector<SectionGoldens> sections(index->SectionCount());
  tbb::parallel_for(size_t{0}, sections.size(), [&](size_t number) {
    const StageClock::Scope parsing(clock, Stage::kParseIndex);
    SectionGoldens& section = sections[number];
    section.problems =
        index->ReadSection(number, [&](const IndexRow& row) { return section.Add(row, unfinished_paths); });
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
