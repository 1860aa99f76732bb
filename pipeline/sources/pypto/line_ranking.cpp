#include "pipeline/sources/pypto/line_ranking.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "formats/io/directory.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// The operations that a tensor depends on, or that depend on it, nearest first.
ProgramOperations OperationsReached(const ProgramOperations& among, int64_t tensor, bool backwards) {
  std::unordered_multimap<int64_t, const ProgramOperation*> next;
  for (auto operation = among.rbegin(); operation != among.rend(); ++operation) {
    for (const int64_t near : backwards ? (*operation)->outputs : (*operation)->inputs) next.emplace(near, *operation);
  }
  ProgramOperations reached;
  std::unordered_set<const ProgramOperation*> seen;
  const auto follow = [&](int64_t from) {
    ProgramOperations found;
    for (auto [entry, end] = next.equal_range(from); entry != end; entry = next.erase(entry)) {
      if (seen.insert(entry->second).second) found.push_back(entry->second);
    }
    std::sort(found.begin(), found.end());
    reached.insert(reached.end(), found.begin(), found.end());
  };
  follow(tensor);
  for (size_t i = 0; i < reached.size(); ++i) {  // NOLINT(modernize-loop-convert): the list grows
    for (const int64_t far : backwards ? reached[i]->inputs : reached[i]->outputs) follow(far);
  }
  return reached;
}

bool OnlyMovesData(std::string_view opcode) {
  return opcode.find("COPY") != std::string_view::npos || opcode == "VIEW" || opcode == "ASSEMBLE" ||
         opcode.starts_with("L1_TO") || opcode.ends_with("_ALLOC");
}

bool Explains(std::string_view opcode, Symptom symptom) {
  if (symptom == Symptom::kScaled || symptom == Symptom::kNegated) return opcode == "MULS" || opcode == "DIVS";
  return symptom == Symptom::kOffset && (opcode == "ADDS" || opcode == "SUBS");
}

}  // namespace

void LineRanking::AddWrong(const CallSite& site, Operand operand) {
  for (const SourceLine line : LinesOf(site.operations)) lines_[line];
  const std::optional<int64_t> tensor = site.TensorOf(operand);
  if (!tensor) return;
  ProgramOperations reached = OperationsReached(site.operations, *tensor, operand.is_output);
  if (LinesOf(site.operations).empty()) {
    // A task that only copies belongs to the line that made or needs the tensor.
    reached = OperationsReached(OperationsOf(*site.tile_graph), *tensor, operand.is_output);
    const auto nearest =
        std::ranges::find_if(reached, [](const ProgramOperation* one) { return one->line.has_value(); });
    reached.erase(nearest == reached.end() ? nearest : nearest + 1, reached.end());
  }
  // A copy has the line of the assignment or of the view, which computes nothing.
  std::stable_partition(reached.begin(), reached.end(),
                        [](const ProgramOperation* one) { return !OnlyMovesData(one->opcode); });
  for (const SourceLine line : LinesOf(reached)) ++lines_[line].wrong_operands;
  for (int64_t distance = 0; distance < std::ssize(reached); ++distance) {
    const ProgramOperation& operation = *reached[distance];
    if (!operation.line) continue;
    Evidence& evidence = lines_[*operation.line];
    evidence.distance = std::min(evidence.distance, distance);
    evidence.explains_symptom |= operand.is_output && Explains(operation.opcode, symptom_);
  }
}

void LineRanking::AddRightOutput(const CallSite& site, Operand operand) {
  const std::optional<int64_t> tensor = site.TensorOf(operand);
  if (!tensor) return;
  for (const SourceLine line : LinesOf(OperationsReached(site.operations, *tensor, true))) {
    lines_[line].leads_to_right_output = true;
  }
}

void LineRanking::FavourSharedLines(std::vector<LineRanking>& rankings) {
  std::map<std::pair<Symptom, SourceLine>, Evidence> pooled;
  for (const LineRanking& ranking : rankings) {
    for (const auto& [line, evidence] : ranking.lines_) {
      if (!evidence.IsSuspect()) continue;
      Evidence& pool = pooled[{ranking.symptom_, line}];
      ++pool.kernels;
      pool.wrong_operands = std::max(pool.wrong_operands, evidence.wrong_operands);
      pool.explains_symptom |= evidence.explains_symptom;
      pool.distance = std::min(pool.distance, evidence.distance);
    }
  }
  for (LineRanking& ranking : rankings) {
    for (auto& [line, evidence] : ranking.lines_) {
      if (evidence.IsSuspect()) evidence = pooled[{ranking.symptom_, line}];
    }
  }
}

std::vector<std::string> LineRanking::Lines(const Program& program) const {
  std::vector<std::pair<SourceLine, Evidence>> ranked(lines_.begin(), lines_.end());
  const auto doubt = [](const Evidence& line) {
    return std::tuple(line.wrong_operands == 0, line.leads_to_right_output, -line.kernels, -line.wrong_operands,
                      !line.explains_symptom, line.distance);
  };
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](const auto& a, const auto& b) { return doubt(a.second) < doubt(b.second); });
  std::vector<std::string> texts;
  texts.reserve(ranked.size());
  for (const auto& [line, evidence] : ranked) texts.push_back(Printable(program.TextOf(line)));
  return texts;
}

std::string LineSuffix(const Program& program, const std::set<SourceLine>& lines, std::optional<uint32_t> usual_file) {
  constexpr size_t kMostLinesNamed = 4;
  std::string suffix;
  size_t named = 0;
  for (const SourceLine line : lines) {
    if (++named > kMostLinesNamed) break;
    if (usual_file && line.file != *usual_file) suffix += '-' + Printable(BaseName(program.FileOf(line)));
    if (usual_file) usual_file = line.file;
    suffix += fmt::format("-L{}", line.number);
  }
  return suffix;
}

}  // namespace dumpdiff
