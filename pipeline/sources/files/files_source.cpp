#include "pipeline/sources/files/files_source.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "formats/io/file_stamp.h"
#include "pipeline/sources/files/paired_sides.h"
#include "pipeline/sources/files/recording_review.h"
#include "pipeline/sources/files/recordings.h"

namespace dumpdiff {
namespace {

class FilesSource : public Source {
 public:
  explicit FilesSource(FilesRequest request) : request_(std::move(request)) {}

  Status List() override {
    const StageClock::Scope listing(context->clock, Stage::kList);
    request_.read.io = context->io;
    request_.read.lists_unsaved = true;
    request_.read.keeps_digits = true;
    Result<PairedSides> sides = PairedSides::Open(request_, findings);
    if (!sides) return Forward(sides);
    sides_ = std::move(*sides);
    troubles = sides_.Troubles();
    const bool by_growth = context->judge.JudgesByGrowth();
    Result<std::vector<Recording>> recordings = FindRecordings(
        sides_.SurveyOf(kGoldenSide), sides_.SurveyOf(kTestedSide), sides_.Pairs(), by_growth, findings.warnings);
    if (!recordings) return Forward(recordings);
    if (recordings->empty()) return {};
    review_.emplace(
        std::move(*recordings), sides_.Pairs().size(), by_growth,
        RecordingReview::Lookups{[this](size_t item) { return sides_.NameOf(item); },
                                 [this](size_t item, const std::string& call) { return SourceLineOf(item, call); }});
    return {};
  }

  Plan Group() override {
    sighting.execution = NewestOfSome(sides_.SurveyOf(kTestedSide));
    return {sides_.Pairs().size(), sides_.Sides() * TypicalTensorBytes(sides_.SurveyOf(kGoldenSide)),
            review_ && context->judge.JudgesByGrowth()};
  }

  // What --only leaves out need not be read, unless roles depend on it.
  void Map(Item& item) override {
    if (IsWanted(item.number) || IsRecorded(item.number)) item.mapped = sides_.Load(item.number);
    if (const auto* loaded = std::any_cast<LoadedPair>(&item.mapped)) item.bytes_read = loaded->Bytes();
  }

  void DecodeAndPair(Item& item) override {
    if (!item.mapped.has_value()) return;
    Pair& pair = item.pairs.emplace_back(sides_.PairOf(item.number, std::any_cast<LoadedPair&>(item.mapped)));
    pair.labels.hidden = !IsWanted(item.number);
    pair.manner.is_recorded = IsRecorded(item.number);
  }

  void Compared(Item& item, const Rows& rows) override {
    if (rows.empty()) return;
    const auto& loaded = std::any_cast<LoadedPair&>(item.mapped);
    for (const std::string& note : loaded.Notes()) CountNote(note);
    if (loaded.described && rows.front().verdict != Verdict::kSkip && !loaded.described->golden->scalar)
      CountNote("compared by checksum or statistics alone; equal statistics do not prove equal values");
    if (const std::optional<Side>& benchmark = item.pairs.front().benchmark; benchmark && !*benchmark)
      CountNote("benchmark: missing, so judged two-way");
    const std::optional<Comparison>& comparison = item.comparisons.front();
    if (IsRecorded(item.number))
      review_->Note(rows.front(), comparison ? &*comparison : nullptr, !sides_.Pairs()[item.number].tested);
  }

  std::optional<std::vector<size_t>> KinOf(size_t item) const override {
    return NeighboursOf(item, 3, sides_.Pairs().size());
  }

  Review Conclude(std::span<const HeldRow> held) override {
    for (const auto& [note, count] : notes_)
      findings.notes.push_back(count == 1 ? note : fmt::format("{} ({} tensors)", note, count));
    Review review = review_ ? review_->Conclude(findings) : Review();
    const auto failing = std::ranges::find(held, Verdict::kFail, &HeldRow::verdict);
    size_t first = failing == held.end() ? kNobody : failing->item;
    if (review_ && context->judge.JudgesByGrowth()) first = review_->FirstWrong().value_or(first);
    if (first != kNobody && sides_.SurveyOf(kGoldenSide).in_recording_order)
      findings.notes.push_back("First difference in recording order: " + sides_.NameOf(first));
    return review;
  }

  void Describe(Tracing& tracing, std::span<const HeldRow> /*held*/) override {
    if (review_) review_->Describe(tracing, findings);
  }

 private:
  bool IsWanted(size_t item) const { return context->Selects(sides_.NameOf(item)) || sides_.IsUnreadable(item); }
  bool IsRecorded(size_t item) const { return review_ && review_->Holds(item); }

  static int64_t NewestOfSome(const Survey& survey) {
    constexpr size_t kFilesLookedAt = 32;
    int64_t newest = 0;
    for (size_t i = 0; i < survey.files.size(); i += survey.files.size() / kFilesLookedAt + 1) {
      newest = std::max(newest, ModificationTime(survey.PathOf(survey.files[i])));
    }
    return newest;
  }

  // The tested side's line, since the fault is there; else the golden's.
  std::string SourceLineOf(size_t item, const std::string& call) {
    const Pairing& pair = sides_.Pairs()[item];
    for (const auto& [side, number] : {std::pair(kTestedSide, pair.tested), {kGoldenSide, pair.golden}}) {
      if (!number) continue;
      const Survey& survey = sides_.SurveyOf(side);
      const SurveyedFile& file = survey.files[survey.tensors[*number].file];
      if (!file.recorder) continue;
      const std::shared_ptr<const RecordedItem> recorded = survey.ItemOf(survey.tensors[*number]);
      const TextByCall& lines = recorded ? StackOf(survey.PathOf(file)) : file.recorder->source_lines;
      // Only forward calls have frames.
      std::optional<MsprobeCallName> forward = recorded ? ParseMsprobeCallName(recorded->call) : std::nullopt;
      if (forward) forward->direction = "forward";
      if (const auto line = lines.find(forward ? forward->Text() : call); line != lines.end()) return line->second;
    }
    return "";
  }

  const TextByCall& StackOf(const std::string& msprobe_index) {
    const std::string path = JoinPath(ParentPath(msprobe_index), "stack.json");
    const auto [entry, added] = stacks_.try_emplace(path);
    if (!added) return entry->second;
    const Result<TextByCall> lines = ParseFile(path, ParseMsprobeSourceLines);
    if (!lines && !lines.error().not_found)
      findings.warnings.push_back("no source lines, because " + lines.error().message);
    return entry->second = lines.value_or(TextByCall());
  }

  void CountNote(const std::string& note) {
    const std::scoped_lock lock(mutex_);
    ++notes_[note];
  }

  FilesRequest request_;
  PairedSides sides_;
  std::optional<RecordingReview> review_;
  std::map<std::string, TextByCall> stacks_;  // by path
  std::mutex mutex_;
  std::map<std::string, int64_t> notes_;
};

}  // namespace

std::unique_ptr<Source> MakeFilesSource(FilesRequest request) {
  return std::make_unique<FilesSource>(std::move(request));
}

}  // namespace dumpdiff
