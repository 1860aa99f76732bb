#include "pipeline/output/report_digest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "formats/text/strings.h"
#include "pipeline/output/findings_text.h"
#include "pipeline/output/page_lines.h"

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
  return row.verdict == Verdict::kSkip || row.change != Change::kNone ? 2 : 3;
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

RowGroup& GroupOf(const Row& row, Digest& digest) {
  auto& groups = digest.groups;
  if (row.kernel && row.kind != RowKind::kMerged) {
    const auto& [kernel, group] = digest.last_kernel;
    if (group == nullptr || kernel != row.kernel->func_hash)
      digest.last_kernel = {row.kernel->func_hash, &groups[GroupTitleOf(row)]};
    return *group;
  }
  const std::string title = GroupTitleOf(row);
  return groups[groups.size() >= kMostGroups && !row.kernel && !groups.contains(title) ? "further tensors" : title];
}

void AddToGroup(const Row& row, RowGroup& group) {
  const int before = GravityOf(group.counts);
  group.counts.Add(row);
  if (GravityOf(group.counts) > before) group.example = RowBrief::Of(row);
  if (row.kind == RowKind::kTile && row.kernel && group.opcode.empty()) group.opcode = Printable(row.kernel->opcode);
  if (!row.cause.empty() && std::find(group.causes.begin(), group.causes.end(), row.cause) == group.causes.end()) {
    group.causes.push_back(row.cause);
  }
}

RowCloseUp CloseUpOf(const Row& row) {
  RowCloseUp close_up{Printable(row.name), std::string(row.IsSuspect() ? "PASS, but suspect" : NameOf(row.verdict))};
  if (row.shape) close_up.heading += fmt::format(", {} {}", row.dtype, ShapeText(*row.shape));
  if (const std::string error = LargestErrorText(row); !error.empty()) close_up.heading += ", largest error " + error;
  if (!row.rule.empty()) close_up.heading += fmt::format(", rule {}", row.rule);
  const auto add = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) close_up.lines.push_back(Printable(fmt::format("{}{}", label, text)));
  };
  add("", row.reason);
  if (row.HasSymptom()) add(fmt::format("{}: ", NameOf(row.diagnosis.symptom)), row.diagnosis.detail);
  add("where: ", row.WhereText());
  add("waived: ", row.waived);
  return close_up;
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

// Returns how many it dropped.
template <typename Item, typename Cost>
int64_t KeepAffordable(std::vector<Item>& items, size_t& left, Cost cost) {
  const auto first_dropped = std::ranges::find_if(items, [&](const Item& item) { return !Spend(cost(item), left); });
  const int64_t dropped = items.end() - first_dropped;
  items.erase(first_dropped, items.end());
  items.shrink_to_fit();
  return dropped;
}

}  // namespace

size_t PageBytesOf(std::string_view text) {
  size_t bytes = text.size() + 3;
  static constexpr auto kOfEscape = [] {
    std::array<uint8_t, 256> more{};
    more['"'] = more['\\'] = more['\t'] = 1;
    more['<'] = 5;
    return more;
  }();
  for (const char c : text) bytes += kOfEscape[static_cast<unsigned char>(c)];
  return bytes;
}

void ReportDigest::Note(const Row& row, Digest& digest) const {
  const size_t rank = PageRankOf(row);
  // The room only shrinks, so a line that is not made here would have been dropped when its run ends.
  const size_t most_lines = std::min(kMostPageLines[rank], for_lines_[rank] / kShortestPageLine);
  if (row.IsWrong() && !row.informational) {
    OfferWrongRow(row, digest);
  } else if (digest.page_lines[rank].size() < most_lines) {
    digest.page_lines[rank].push_back(PageLineOf(row));
  }
  if (++digest.rows <= int64_t{kMostRowsInCloseUp}) digest.close_ups.push_back(CloseUpOf(row));
  if (row.informational) return;
  if (row.compared && std::ranges::count(digest.rules, row.rule) == 0) digest.rules.emplace_back(row.rule);
  AddToGroup(row, GroupOf(row, digest));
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

void ReportDigest::Shorten(RunSummary& run) {
  SettleWorstLines(run);
  CutLines(run);
  CutPictures(run);
}

void ReportDigest::CutLines(RunSummary& run) {
  // A cause that earlier runs have shown must not take the room of those still to come.
  constexpr size_t kRoomForNewGroups = 600000;
  std::erase_if(run.leading_lines, [&](const std::string& line) {
    const std::string group = GroupOfLine(line);
    const bool is_kept = (!led_.contains(group) || for_leading_lines_ > kRoomForNewGroups) &&
                         Spend(PageBytesOf(line), for_leading_lines_);
    if (is_kept) led_.insert(group);
    return !is_kept;
  });
  for (size_t rank = 0; rank < for_lines_.size(); ++rank) {
    // One run of many must leave room for the later ones.
    const size_t room = for_lines_[rank];
    const size_t allowed = runs_ == 1 ? room : std::min(room / std::min<size_t>(runs_, 16) + 1000, room);
    size_t left = allowed;
    KeepAffordable(run.page_lines[rank], left, PageBytesOf);
    for_lines_[rank] -= allowed - left;
  }
}

void ReportDigest::CutPictures(RunSummary& run) {
  for (Cause& cause : run.causes) {
    if (!cause.portrait && !cause.map) continue;
    size_t bytes = 2000 + (cause.map ? PageBytesOfNumbers(cause.map->tiles) : 0);
    if (const Portrait* portrait = cause.portrait.get()) {
      bytes += PageBytesOf(portrait->elements);
      for (const HeatMap* map : {&portrait->golden, &portrait->tested, &portrait->error})
        bytes += PageBytesOf(map->cells);
    }
    const std::set<std::string> lines(cause.source.begin(), cause.source.end());
    if (pictured_.insert(fmt::format("{} {} {}", cause.IsNews(), cause.id, fmt::join(lines, " "))).second &&
        Spend(bytes, for_causes_))
      continue;
    cause.portrait = {};
    cause.map = {};
  }
  run.pictures_left_out += KeepAffordable(run.pictures, for_pictures_, [](const Picture& picture) {
    return picture.png.size() * 4 / 3 + PageBytesOf(picture.title);
  });
  if (runs_ > 1 && run.causes.empty()) run.timelines = {};
  run.timelines_left_out += KeepAffordable(run.timelines, for_timelines_, [](const Timeline& timeline) {
    size_t bytes = PageBytesOfNumbers(timeline.tasks) + PageBytesOfNumbers(timeline.blames) + 100;
    for (const std::string& id : timeline.causes) bytes += PageBytesOf(id);
    return bytes;
  });
}

}  // namespace dumpdiff
