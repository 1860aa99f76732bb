#include "pipeline/output/report_digest.h"

#include <algorithm>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr std::array<size_t, 4> kMostPageLines = {5000, 5000, 2000, 1000};
constexpr size_t kShortestPageLine = 31;  // twelve escaped tabs, a verdict, quotes and a comma
constexpr size_t kMostGroups = 1000;

size_t PageRankOf(const Row& row) {
  if (row.informational) return 3;
  const bool is_news =
      row.change == Change::kNewFailure || row.change == Change::kWorse || row.change == Change::kDrifted;
  if (row.verdict == Verdict::kError || (row.role == Role::kNone ? is_news : row.role != Role::kInherited)) return 0;
  if (row.IsWrong()) return 1;
  return row.verdict == Verdict::kSkip || row.change != Change::kNone ? 2 : 3;
}

std::string PageLineOf(const Row& row) {
  constexpr size_t kLongestCell = 400;
  std::string line;
  const auto add = [&](std::string_view cell) {
    if (!cell.empty()) line += Printable(cell.substr(0, kLongestCell)) + (cell.size() > kLongestCell ? "..." : "");
    line += '\t';
  };
  const bool measured = row.compared && row.figures && row.figures->FinitePairs() > 0;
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
  add(measured ? fmt::format("{:.3g}", static_cast<double>(row.figures->max_abs)) : "");
  add(row.diagnosis.detail);
  add(row.reason);
  add(row.WhereText());
  return line;
}

std::string GroupTitleOf(const Row& row) {
  if (row.kind == RowKind::kMerged) return "merged tensors";
  if (row.kernel) return "kernel " + std::to_string(row.kernel->func_hash);
  return row.kind == RowKind::kTile ? "unreadable dumps" : Printable(row.name);
}

int GravityOf(const Counts& counts) {
  if (counts.error > 0) return 4;
  if (counts.fail > 0) return counts.fail > counts.waived ? 3 : 2;
  return counts.skip > 0 ? 1 : 0;
}

void AddToGroup(const Row& row, std::map<std::string, RowGroup>& groups) {
  std::string title = GroupTitleOf(row);
  if (groups.size() >= kMostGroups && !row.kernel && !groups.contains(title)) title = "further tensors";
  RowGroup& group = groups[title];
  const int before = GravityOf(group.counts);
  group.counts.Add(row);
  if (GravityOf(group.counts) > before) group.example = RowBrief::Of(row);
  if (row.kind == RowKind::kTile && row.kernel && group.opcode.empty()) group.opcode = Printable(row.kernel->opcode);
  if (!row.cause.empty() && std::find(group.causes.begin(), group.causes.end(), row.cause) == group.causes.end()) {
    group.causes.push_back(row.cause);
  }
}

bool Spend(size_t bytes, size_t& left) {
  if (bytes > left) return false;
  left -= bytes;
  return true;
}

size_t PageBytesOfNumbers(const std::vector<int64_t>& numbers) {
  size_t bytes = 0;
  for (int64_t number : numbers) {
    for (bytes += 2; number /= 10;) ++bytes;
  }
  return bytes;
}

template <typename Item, typename Cost>
void KeepAffordable(std::vector<Item>& items, size_t& left, Cost cost) {
  const auto unaffordable = [&](const Item& item) { return !Spend(cost(item), left); };
  items.erase(std::find_if(items.begin(), items.end(), unaffordable), items.end());
  items.shrink_to_fit();
}

}  // namespace

size_t PageBytesOf(std::string_view text) {
  size_t bytes = text.size() + 3;
  for (const char c : text) bytes += c == '<' ? 5 : c == '"' || c == '\\' || c == '\t' ? 1 : 0;
  return bytes;
}

void ReportDigest::Note(const Row& row, Digest& digest) const {
  const size_t rank = PageRankOf(row);
  // The room only shrinks, so a line that is not made here would have been dropped when its run ends.
  const size_t most_lines = std::min(kMostPageLines[rank], for_lines_[rank] / kShortestPageLine);
  if (digest.page_lines[rank].size() < most_lines) digest.page_lines[rank].push_back(PageLineOf(row));
  ++digest.rows;
  if (row.informational) return;
  AddToGroup(row, digest.groups);
  if (row.verdict == Verdict::kFail && row.waived.empty() && row.cause.empty())
    RowBrief::Of(row).KeepAmongFirst(digest.first_failures);
  if ((row.change == Change::kNewFailure || row.change == Change::kWorse) && row.cause.empty()) {
    RowBrief{Printable(row.name),
             (row.change == Change::kWorse ? "is worse: " : "newly fails: ") + Printable(row.reason)}
        .KeepAmongFirst(digest.first_changes);
  } else if (row.change == Change::kDrifted && row.figures) {
    RowBrief{Printable(row.name), fmt::format("drifted: the mean error grew to {:.3g}", row.figures->Mae().value_or(0))}
        .KeepAmongFirst(digest.first_changes);
  }
}

void ReportDigest::EndRun(RunSummary& run) {
  for (size_t rank = 0; rank < for_lines_.size(); ++rank) {
    // One run of many must leave room for the later ones.
    const size_t room = for_lines_[rank];
    const size_t allowed = runs_ == 1 ? room : std::min(room / std::min<size_t>(runs_, 16) + 1000, room);
    size_t left = allowed;
    KeepAffordable(run.page_lines[rank], left, PageBytesOf);
    for_lines_[rank] -= allowed - left;
  }
  for (Cause& cause : run.causes) {
    if (!cause.portrait && !cause.map) continue;
    size_t bytes = 2000 + (cause.map ? PageBytesOfNumbers(cause.map->tiles) : 0);
    if (const Portrait* portrait = cause.portrait.get()) {
      for (const HeatMap* map : {&portrait->golden, &portrait->tested, &portrait->error})
        bytes += PageBytesOf(map->cells);
    }
    if (pictured_.insert(cause.id).second && Spend(bytes, for_causes_)) continue;
    cause.portrait = {};
    cause.map = {};
  }
  KeepAffordable(run.pictures, for_pictures_,
                 [](const Picture& picture) { return picture.png.size() * 4 / 3 + PageBytesOf(picture.title); });
  if (runs_ > 1 && run.causes.empty()) run.timelines = {};
  KeepAffordable(run.timelines, for_timelines_,
                 [](const Timeline& timeline) { return PageBytesOfNumbers(timeline.tasks); });
}

}  // namespace dumpdiff
