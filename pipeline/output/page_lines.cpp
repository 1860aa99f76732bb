#include "pipeline/output/page_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "formats/text/strings.h"
#include "pipeline/output/findings_text.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostWorstLines = 8000;
constexpr size_t kMostLineGroups = 4000;
constexpr size_t kUsualLineBesideName = 96;
constexpr size_t kCauseCell = 6;
constexpr size_t kKernelCell = 13;

std::string_view CellOfLine(std::string_view line, size_t number) {
  for (; number > 0; --number) TakeUntil('\t', line);
  return TakeUntil('\t', line);
}

}  // namespace

std::string PageLineOf(const Row& row) {
  std::string line;
  line.reserve(row.name.size() + kUsualLineBesideName);
  const auto add = [&](std::string_view cell) {
    const std::string_view kept = cell.substr(0, kLongestCell);
    if (!kept.empty()) IsPlainText(kept) ? line += kept : line += Printable(kept);
    if (kept.size() < cell.size()) line += "...";
    line += '\t';
  };
  add(DeviceText(row.device));
  add(row.name);
  add(row.IsSuspect() ? "suspect" : NameOf(row.verdict));
  add(row.informational    ? "informational"
      : row.waived.empty() ? ""
                           : fmt::format("waived: {}{}{}", row.waived, row.owner.empty() ? "" : ", owner ", row.owner));
  add(NameOf(row.change));
  add(NameOf(row.role));
  add(row.cause);
  add(row.dtype);
  add(row.shape ? ShapeText(*row.shape) : "");
  add(LargestErrorText(row));
  add(row.diagnosis.detail);
  add(row.reason);
  add(row.WhereText());
  add(row.kernel ? std::to_string(row.kernel->func_hash) : "");
  add(row.kernel ? row.kernel->opcode : "");
  add(row.task ? std::to_string(row.task->core) : "");
  add(row.task && row.task->execution ? std::to_string(row.task->execution->start) : "");
  return line;
}

void OfferWrongRow(const Row& row, Digest& digest) {
  const bool is_news = row.change == Change::kNewFailure || row.change == Change::kWorse;
  std::string key = (row.role == Role::kInherited ? "1" : "0") + row.cause;
  if (row.kernel) key.append("|").append(fmt::format_int(row.kernel->func_hash).c_str());
  auto& groups = digest.worst_lines;
  const auto found = groups.find(key);
  if (found == groups.end() && groups.size() >= (is_news ? 2 : 1) * kMostLineGroups) return;
  std::vector<RankedLine>& lines = found != groups.end() ? found->second : groups[key];
  const size_t room = std::clamp<size_t>(kMostWorstLines / groups.size(), 1, kMostWorstLines / 2);
  if (found == groups.end() && std::has_single_bit(groups.size())) {
    for (auto& [other_key, others] : groups) others.resize(std::min(others.size(), room));
  }
  const bool is_measured = row.compared && row.figures->UnsharedNonFinite() == 0;
  const std::pair badness(is_news, is_measured ? static_cast<double>(row.figures->max_abs) : HUGE_VAL);
  const auto place = std::ranges::upper_bound(lines, badness, std::greater(), &RankedLine::badness);
  if (static_cast<size_t>(place - lines.begin()) >= room) return;
  lines.insert(place, {badness, PageLineOf(row)});
  lines.resize(std::min(lines.size(), room));
}

void SettleWorstLines(Digest& digest) {
  std::vector<std::pair<bool, std::vector<RankedLine>>> groups;  // and whether their rows are inherited
  for (auto& [key, lines] : std::exchange(digest.worst_lines, {}))
    groups.emplace_back(key.starts_with('1'), std::move(lines));
  std::stable_partition(groups.begin(), groups.end(),
                        [](const auto& group) { return group.second.front().badness.first; });
  for (size_t turn = 0; !groups.empty(); ++turn) {
    for (auto& [is_inherited, lines] : groups)
      (turn == 0 ? digest.leading_lines : digest.page_lines[is_inherited ? 1 : 0])
          .push_back(std::move(lines[turn].cells));
    std::erase_if(groups, [&](const auto& group) { return group.second.size() == turn + 1; });
  }
}

std::string GroupOfLine(std::string_view line) {
  return fmt::format("{}|{}", CellOfLine(line, kCauseCell), CellOfLine(line, kKernelCell));
}

}  // namespace dumpdiff
