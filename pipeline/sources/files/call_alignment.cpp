#include "pipeline/sources/files/call_alignment.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// What tells the forward calls of one function apart.
struct CallSignature {
  uint64_t number = 0;
  uint64_t shapes = 0;  // hashes
  uint64_t parent = 0;
  uint64_t previous = 0;  // the function called before it
  double size = 0;        // the sum of its tensors' norms
};

using CallsByFunction = std::map<std::string, std::vector<CallSignature>, std::less<>>;

// A backward call has its forward call's number. Gradients of parameters are counted apart, and on through all steps.
std::string SeriesOf(const MsprobeCallName& name) {
  return fmt::format("{}{}", name.stem, name.direction == "parameters_grad" ? ".parameters_grad" : "");
}

uint64_t HashOfFunction(std::string_view call) {
  const std::optional<MsprobeCallName> name = ParseMsprobeCallName(call);
  return StableHash(name ? name->stem : call);
}

CallsByFunction CallsIn(const Survey& survey, const SurveyedFile& file) {
  const TextByCall parents = ParentsOfCalls(survey, file);
  CallsByFunction calls;
  std::string_view last;
  CallSignature* call = nullptr;
  for (const std::shared_ptr<const RecordedItem>& item : file.recorder->items) {
    if (!item) continue;
    if (item->call != last) {
      const std::optional<MsprobeCallName> name = ParseMsprobeCallName(item->call);
      const auto parent = parents.find(item->call);
      call = !name || name->direction == "backward"
                 ? nullptr
                 : &calls[SeriesOf(*name)].emplace_back(
                       CallSignature{name->number, 0, parent == parents.end() ? 0 : HashOfFunction(parent->second),
                                     HashOfFunction(last)});
      last = item->call;
    }
    if (call == nullptr) continue;
    if (item->shape) call->shapes = StableHash(ShapeText(*item->shape), call->shapes);
    if (item->norm && std::isfinite(*item->norm)) call->size += *item->norm;
  }
  return calls;
}

// Any two calls cost less as a pair than as two gaps.
constexpr float kCostOfAGap = 2.3F;

float CostOfPairing(const CallSignature& a, const CallSignature& b) {
  const double apart = a.size == b.size ? 0 : std::abs(a.size - b.size) / std::max(std::abs(a.size), std::abs(b.size));
  return (a.shapes == b.shapes ? 0 : 1.5F) + (a.parent == b.parent ? 0 : 1.5F) +
         (a.previous == b.previous ? 0 : 0.25F) + static_cast<float>(std::min(std::sqrt(apart) * 2, 1.0));
}

// The cheapest alignment that stays near the diagonal: by tested number, the golden's. Nothing if it would take too
// long.
std::optional<std::map<uint64_t, uint64_t>> Aligned(const std::vector<CallSignature>& golden,
                                                    const std::vector<CallSignature>& tested) {
  constexpr int64_t kSpareShift = 16;
  constexpr int64_t kMostCells = 16'000'000;
  const int64_t surplus = std::ssize(tested) - std::ssize(golden);
  const int64_t least = std::min<int64_t>(surplus, 0) - std::min(kSpareShift, std::ssize(golden));
  const int64_t width = std::max<int64_t>(surplus, 0) + std::min(kSpareShift, std::ssize(golden)) - least + 1;
  if ((std::ssize(golden) + 1) * width > kMostCells) return std::nullopt;
  std::vector<float> costs((golden.size() + 1) * width, HUGE_VALF);
  const auto cost = [&](int64_t g, int64_t t) {
    return g < 0 || t < 0 || t - g < least || t - g - least >= width ? HUGE_VALF : costs[g * width + t - g - least];
  };
  const auto as_pair = [&](int64_t g, int64_t t) {
    return g > 0 && t > 0 ? cost(g - 1, t - 1) + CostOfPairing(golden[g - 1], tested[t - 1]) : HUGE_VALF;
  };
  for (int64_t g = 0; g <= std::ssize(golden); ++g) {
    for (int64_t t = std::max<int64_t>(g + least, 0); t < g + least + width && t <= std::ssize(tested); ++t) {
      costs[g * width + t - g - least] =
          g + t == 0 ? 0 : std::min(as_pair(g, t), std::min(cost(g - 1, t), cost(g, t - 1)) + kCostOfAGap);
    }
  }
  std::map<uint64_t, uint64_t> numbers;
  for (int64_t g = std::ssize(golden), t = std::ssize(tested); g > 0 && t > 0;) {
    // Of equal choices, this takes the one with the latest gaps.
    if (cost(g, t) == cost(g, t - 1) + kCostOfAGap) {
      --t;
    } else if (cost(g, t) == cost(g - 1, t) + kCostOfAGap) {
      --g;
    } else {
      numbers[tested[--t].number] = golden[--g].number;
    }
  }
  return numbers;
}

using Renumbering = std::map<std::string, std::map<uint64_t, uint64_t>, std::less<>>;  // by function

Renumbering RenumberingOf(const CallsByFunction& golden, const CallsByFunction& tested,
                          std::vector<std::string>& notes) {
  Renumbering renumbering;
  for (const auto& [function, calls] : tested) {
    const auto others = golden.find(function);
    if (others == golden.end()) continue;
    auto numbers = Aligned(others->second, calls);
    if (!numbers) notes.push_back(fmt::format("{}: the numbers of calls differ too much to line them up", function));
    if (!numbers || std::ranges::all_of(*numbers, [](const auto& pair) { return pair.first == pair.second; })) continue;
    if (!function.ends_with(".parameters_grad")) {
      notes.push_back(fmt::format("{}: {} golden and {} tested calls were lined up by their shapes, modules and sizes",
                                  function, others->second.size(), calls.size()));
    }
    renumbering[function] = std::move(*numbers);
  }
  return renumbering;
}

void Renumber(const Renumbering& renumbering, const std::string& call, std::string& tensor_name) {
  std::optional<MsprobeCallName> name = ParseMsprobeCallName(call);
  const auto numbers = name ? renumbering.find(SeriesOf(*name)) : renumbering.end();
  const size_t place = tensor_name.rfind(call);
  if (numbers == renumbering.end() || place == std::string::npos) return;
  const auto number = numbers->second.find(name->number);
  if (number != numbers->second.end()) name->number = number->second;
  tensor_name.replace(place, call.size(), name->Text() + (number == numbers->second.end() ? "~extra" : ""));
}

}  // namespace

TextByCall ParentsOfCalls(const Survey& survey, const SurveyedFile& file, std::vector<std::string>* warnings) {
  const Result<TextByCall> parents =
      ParseFile(JoinPath(ParentPath(survey.PathOf(file)), "construct.json"), ParseMsprobeParents);
  if (!parents && !parents.error().not_found && warnings != nullptr)
    warnings->push_back("the modules around calls are not known, because " + parents.error().message);
  return parents.value_or(TextByCall());
}

std::vector<std::string> AlignCalls(const Survey& golden, Survey& tested) {
  std::map<std::string_view, const SurveyedFile*> goldens;
  for (const SurveyedFile& file : golden.files) {
    if (file.format == "msprobe" && file.recorder) goldens.emplace(file.stem, &file);
  }
  std::vector<std::string> notes;
  std::map<uint32_t, Renumbering> renumberings;  // by file
  for (uint32_t number = 0; number < tested.files.size(); ++number) {
    const SurveyedFile& file = tested.files[number];
    const auto other = goldens.find(file.stem);
    if (file.format == "msprobe" && file.recorder && other != goldens.end())
      renumberings[number] = RenumberingOf(CallsIn(golden, *other->second), CallsIn(tested, file), notes);
  }
  for (SurveyedTensor& tensor : tested.tensors) {
    const auto renumbering = renumberings.find(tensor.file);
    if (const auto item = tested.ItemOf(tensor); item && renumbering != renumberings.end())
      Renumber(renumbering->second, item->call, tensor.name);
  }
  constexpr size_t kMostNotes = 8;
  if (notes.size() > kMostNotes)
    notes[kMostNotes - 1] = fmt::format("and so for {} more functions", notes.size() - kMostNotes + 1);
  notes.resize(std::min(notes.size(), kMostNotes));
  return notes;
}

}  // namespace dumpdiff
