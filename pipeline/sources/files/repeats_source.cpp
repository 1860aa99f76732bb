#include "pipeline/sources/files/repeats_source.h"

#include <deque>

#include "formats/io/file_stamp.h"
#include "pipeline/sources/files/survey_loader.h"

namespace dumpdiff {
namespace {

// "block.0" of "block.0.output.1"
std::optional<std::string_view> OperationOf(std::string_view name, std::string_view part) {
  const size_t end = name.rfind(part);
  return end == std::string_view::npos ? std::nullopt : std::optional(name.substr(0, end));
}

class RepeatsSource : public Source {
 public:
  explicit RepeatsSource(FilesRequest request) : request_(std::move(request)) {}

  Status List() override {
    const StageClock::Scope listing(context->clock, Stage::kList);
    request_.read.io = context->io;
    request_.read.keeps_digits = true;
    Result<std::vector<Survey>> surveys = SurveyRoots(request_.roots, request_.read, request_.out);
    if (!surveys) return Forward(surveys);
    for (Survey& survey : *surveys) {
      if (survey.tensors.empty()) return Fail("{}: it holds no tensor files", survey.root);
      findings.inputs.push_back({"repeat", survey.root});
      findings.warnings.insert(findings.warnings.end(), survey.warnings.begin(), survey.warnings.end());
      loaders_.emplace_back(std::move(survey), request_.read);
    }
    return {};
  }

  Plan Group() override {
    const StageClock::Scope listing(context->clock, Stage::kList);
    // Single tensors belong together whatever their files are called.
    const bool all_single = std::ranges::all_of(loaders_, [](const SurveyLoader& loader) {
      return loader.Surveyed().files.front().relative.empty() && loader.Surveyed().tensors.size() == 1;
    });
    std::vector<std::vector<std::string_view>> names(loaders_.size());
    for (size_t execution = 0; execution < loaders_.size(); ++execution) {
      for (const SurveyedTensor& tensor : loaders_[execution].Surveyed().tensors)
        names[execution].push_back(all_single ? std::string_view() : tensor.name);
    }
    tensors_ = LineUpByKey(names);
    const Survey& last = loaders_.back().Surveyed();
    sighting.execution = ModificationTime(last.PathOf(last.files.front()));
    return {tensors_.size(), loaders_.size() * TypicalTensorBytes(last)};
  }

  void DecodeAndPair(Item& item) override {
    Pair& pair = item.pairs.emplace_back(Pair::Obstructed(NameOfItem(item.number), {}));
    for (size_t execution = 0; execution < loaders_.size(); ++execution) {
      Side& side = pair.executions.emplace_back(Execution{request_.roots[execution], tl::unexpected(Obstacle())}).side;
      const std::optional<uint32_t> tensor = tensors_[item.number][execution];
      if (!tensor) continue;
      const Result<SurveyedLoad> load = loaders_[execution].Load(*tensor);
      side = load ? Side(load->tensor) : tl::unexpected(Obstacle{ObstacleKind::kDamaged, load.error().message});
      if (load && load->precision) pair.manner.precision = load->precision;
      item.bytes_read += load ? load->bytes : 0;
    }
  }

  // An inner module ends before the one around it, so the first unstable output is that of the innermost.
  Review Conclude(std::span<const HeldRow> held) override {
    std::set<std::string, std::less<>> with_unstable_input;
    for (const HeldRow& each : held) {
      const Row row = each.Unpack();
      if (row.verdict != Verdict::kFail) continue;
      if (const std::optional<std::string_view> reader = OperationOf(row.name, ".input."))
        with_unstable_input.emplace(*reader);
    }
    for (const HeldRow& each : held) {
      const Row row = each.Unpack();
      const std::optional<std::string_view> writer = OperationOf(row.name, ".output.");
      if (row.verdict != Verdict::kFail || !writer || with_unstable_input.contains(*writer)) continue;
      findings.notes.push_back(fmt::format("First unstable although its inputs were stable: {}", *writer));
      break;
    }
    return {};
  }

  std::optional<std::vector<size_t>> KinOf(size_t item) const override {
    return NeighboursOf(item, 3, tensors_.size());
  }

 private:
  const std::string& NameOfItem(size_t item) const {
    size_t execution = 0;
    while (!tensors_[item][execution]) ++execution;
    return loaders_[execution].Surveyed().tensors[*tensors_[item][execution]].name;
  }

  FilesRequest request_;
  std::deque<SurveyLoader> loaders_;  // by execution
  std::vector<Lineup> tensors_;       // by item
};

}  // namespace

std::unique_ptr<Source> MakeRepeatsSource(FilesRequest request) {
  return std::make_unique<RepeatsSource>(std::move(request));
}

}  // namespace dumpdiff
