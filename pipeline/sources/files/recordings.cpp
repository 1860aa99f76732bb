#include "pipeline/sources/files/recordings.h"

#include <algorithm>
#include <map>

#include "formats/text/strings.h"
#include "pipeline/sources/files/call_alignment.h"

namespace dumpdiff {
namespace {

constexpr size_t kDeepestCall = 128;

std::string_view OwnNameOf(const SurveyedTensor& tensor) {
  return std::string_view(tensor.name).substr(tensor.name.rfind('/') + 1);
}

class RecordingBuilder {
 public:
  void Add(size_t item, CallPart part) {
    const size_t call = CallNamed(part.call);
    recording_.tensors.push_back({item, call, part.is_output});
    recording_.calls[call].has_inputs |= !part.is_output;
  }

  void NestByOrder() {
    std::vector<size_t> last(recording_.calls.size());
    for (size_t position = 0; position < recording_.tensors.size(); ++position)
      last[recording_.tensors[position].call] = position;
    std::vector<size_t> open = {0};
    for (size_t call = 1; call < last.size(); ++call) {
      while (open.size() > 1 && last[open.back()] < last[call]) open.pop_back();
      Nest(call, open.back());
      if (open.size() < kDeepestCall) open.push_back(call);
    }
  }

  // A module that was not recorded is passed through. One always ends after the calls inside it.
  void NestBy(const TextByCall& parents) {
    std::vector<size_t> depths(recording_.calls.size());
    for (size_t call = recording_.calls.size(); call-- > 1;) {
      size_t parent = 0;
      auto around = parents.find(recording_.calls[call].name);
      for (size_t step = 0; around != parents.end() && parent <= call && step < kDeepestCall; ++step) {
        if (const auto known = numbers_.find(around->second); known != numbers_.end()) parent = known->second;
        around = parents.find(around->second);
      }
      Nest(call, parent > call && depths[parent] < kDeepestCall ? parent : 0);
      depths[call] = depths[recording_.calls[call].parent] + 1;
    }
  }

  // Without construct.json, a module still holds the calls just before it that are no modules, and those below its
  // path.
  void NestModulesByName() {
    std::vector<size_t> outermost;
    for (size_t call = 1; call < recording_.calls.size(); ++call) {
      const std::string_view path = ModulePathOf(call);
      while (!path.empty() && !outermost.empty()) {
        const std::string_view inner = ModulePathOf(outermost.back());
        if (!inner.empty() && (inner.size() <= path.size() || !inner.starts_with(path))) break;
        Nest(outermost.back(), call);
        outermost.pop_back();
      }
      outermost.push_back(call);
    }
    for (const size_t call : outermost) Nest(call, 0);
  }

  // Whether some module lies outside the one that its name puts it in.
  bool ContradictsNames() const {
    for (const RecordedCall& call : std::span(recording_.calls).subspan(1)) {
      const auto owner =
          numbers_.find(std::string_view(call.name).substr(0, std::min(call.name.rfind('.'), call.name.size())));
      if (owner == numbers_.end() || &recording_.calls[owner->second] == &call) continue;
      if (recording_.calls[owner->second].has_inputs && call.parent != owner->second) return true;
    }
    return false;
  }

  Recording Take() { return std::move(recording_); }

 private:
  size_t CallNamed(std::string_view name) {
    const auto [entry, added] = numbers_.try_emplace(std::string(name), recording_.calls.size());
    if (added) recording_.calls.push_back({std::string(name)});
    return entry->second;
  }

  // "Module.block." of "Module.block.Block.forward.0"
  std::string_view ModulePathOf(size_t call) const {
    const std::optional<MsprobeCallName> name = ParseMsprobeCallName(recording_.calls[call].name);
    return name && name->is_module ? name->stem.substr(0, name->stem.rfind('.') + 1) : "";
  }

  void Nest(size_t call, size_t parent) {
    recording_.calls[call].parent = parent;
    recording_.calls[parent].has_children = true;
  }

  Recording recording_;
  std::map<std::string, size_t, std::less<>> numbers_;
};

class RecordingFinder {
 public:
  RecordingFinder(const Survey& golden, const Survey& tested, std::span<const Pairing> pairs,
                  std::vector<std::string>& warnings)
      : golden_(golden), tested_(tested), pairs_(pairs), warnings_(warnings) {}

  bool LooksRecorded(const std::vector<size_t>& items) const {
    const auto named = std::ranges::count_if(items, [&](size_t item) { return PartOf(item).has_value(); });
    return FileOf(items.front()).format == "msprobe" ||
           (FileOf(items.front()).format != "cann" && named > 1 && 2 * named > std::ssize(items));
  }

  Result<Recording> Build(std::vector<size_t> items) {
    const SurveyedFile& file = FileOf(items.front());
    const std::string place = file.HoldsOne() ? golden_.root : golden_.PathOf(file);
    std::vector<size_t> as_tested = items;
    std::erase_if(as_tested, [&](size_t item) { return !pairs_[item].tested; });
    std::ranges::sort(as_tested, {}, [&](size_t item) { return pairs_[item].tested; });
    const bool golden_has_order = HasOrder(golden_, items, &Pairing::golden);
    const bool tested_has_order = !as_tested.empty() && HasOrder(tested_, as_tested, &Pairing::tested);
    if (golden_has_order && tested_has_order) WarnOfOtherOrder(as_tested, file.format == "msprobe");
    RecordingBuilder builder;
    for (const size_t item : golden_has_order || !tested_has_order ? items : as_tested)
      builder.Add(item, PartOf(item).value_or(CallPart{OwnNameOf(GoldenOf(item)), true}));
    if (file.format != "msprobe") {
      builder.NestByOrder();
    } else if (const TextByCall parents = ParentsOfCalls(golden_, file, &warnings_); parents.empty()) {
      builder.NestModulesByName();
    } else {
      builder.NestBy(parents);
    }
    if (golden_has_order || tested_has_order) return builder.Take();
    if (builder.ContradictsNames())
      return Fail("{}: the tensors are in the order of their names, so the order of recording is lost", place);
    warnings_.push_back(fmt::format("{}: the order of the tensors' names is taken as the order of recording", place));
    return builder.Take();
  }

  void WarnOfOtherNames() {
    const auto paired = std::ranges::count_if(pairs_, [](const Pairing& pair) { return pair.golden && pair.tested; });
    const auto unpaired_golden = std::ranges::find_if(pairs_, [](const Pairing& pair) { return !pair.tested; });
    const auto unpaired_tested = std::ranges::find_if(pairs_, [](const Pairing& pair) { return !pair.golden; });
    if (4 * paired > 3 * std::ssize(pairs_) || unpaired_golden == pairs_.end() || unpaired_tested == pairs_.end())
      return;
    warnings_.push_back(fmt::format(
        "the recordings do not line up: only {} names pair. The golden has '{}' and the tested side '{}'; --map "
        "renames",
        paired, golden_.tensors[*unpaired_golden->golden].name, tested_.tensors[*unpaired_tested->tested].name));
  }

 private:
  const SurveyedTensor& GoldenOf(size_t item) const { return golden_.tensors[*pairs_[item].golden]; }
  const SurveyedFile& FileOf(size_t item) const { return golden_.files[GoldenOf(item).file]; }

  std::optional<CallPart> PartOf(size_t item) const {
    const std::shared_ptr<const RecordedItem> recorded = golden_.ItemOf(GoldenOf(item));
    return recorded ? CallPart{recorded->call, recorded->is_output} : CallPartOf(OwnNameOf(GoldenOf(item)));
  }

  // A folder has no order, and the safetensors library sorts by type and name.
  bool HasOrder(const Survey& survey, const std::vector<size_t>& items, std::optional<uint32_t> Pairing::*side) const {
    constexpr size_t kMostTypes = 4;
    const auto tensor_of = [&](size_t item) -> const SurveyedTensor& { return survey.tensors[*(pairs_[item].*side)]; };
    const SurveyedFile& file = survey.files[tensor_of(items.front()).file];
    if (file.recorder || items.size() <= 2) return true;
    if (file.HoldsOne()) return false;
    size_t descents = 0;
    for (size_t i = 1; i < items.size(); ++i)
      descents += tensor_of(items[i]).name < tensor_of(items[i - 1]).name ? 1 : 0;
    return file.format != "safetensors" || descents >= std::min(kMostTypes, items.size() / 8 + 1);
  }

  // The backward calls that msprobe records have no fixed order.
  void WarnOfOtherOrder(const std::vector<size_t>& as_tested, bool is_loose) {
    const auto first = std::ranges::is_sorted_until(as_tested);
    size_t descents = 0;
    for (auto item = first; item != as_tested.end(); ++item) descents += *item < item[-1] ? 1 : 0;
    if (descents <= (is_loose ? as_tested.size() / 20 : 0)) return;
    warnings_.push_back(fmt::format(
        "the recordings do not line up in order: the tested side has '{}' before '{}'; the golden's order is used",
        GoldenOf(first[-1]).name, GoldenOf(*first).name));
  }

  const Survey& golden_;
  const Survey& tested_;
  std::span<const Pairing> pairs_;
  std::vector<std::string>& warnings_;
};

}  // namespace

std::optional<CallPart> CallPartOf(std::string_view name) {
  // A module may itself be called "output", so the last such word with a number after it counts.
  for (size_t end = name.size(); end > 0 && (end = name.rfind('.', end - 1)) != std::string_view::npos;) {
    const std::string_view head = name.substr(0, end);
    const std::string_view word = head.substr(head.rfind('.') + 1);
    std::string_view rest = name.substr(end + 1);
    if ((word != "input" && word != "output") || !ParseUnsigned(TakeUntil('.', rest))) continue;
    return CallPart{head.size() > word.size() + 1 ? head.substr(0, end - word.size() - 1) : kWholeModel,
                    word == "output"};
  }
  return std::nullopt;
}

Result<std::vector<Recording>> FindRecordings(const Survey& golden, const Survey& tested,
                                              std::span<const Pairing> pairs, bool takes_any,
                                              std::vector<std::string>& warnings) {
  std::vector<std::vector<size_t>> places;
  std::map<std::string_view, size_t> numbers;
  for (size_t item = 0; item < pairs.size(); ++item) {
    if (!pairs[item].golden) continue;
    const std::string_view name = golden.tensors[*pairs[item].golden].name;
    const auto [entry, added] = numbers.try_emplace(name.substr(0, name.rfind('/') + 1), places.size());
    (added ? places.emplace_back() : places[entry->second]).push_back(item);
  }
  RecordingFinder finder(golden, tested, pairs, warnings);
  std::vector<Recording> recordings;
  for (std::vector<size_t>& items : places) {
    if (!takes_any && !finder.LooksRecorded(items)) continue;
    Result<Recording> recording = finder.Build(std::move(items));
    if (!recording && takes_any) return Forward("the rule growth cannot be used", recording);
    recording ? recordings.push_back(std::move(*recording))
              : warnings.push_back("no roles: " + recording.error().message);
  }
  if (!recordings.empty()) finder.WarnOfOtherNames();
  return recordings;
}

}  // namespace dumpdiff
