// Between the values of a JobSpec and the words or keywords that name them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "formats/text/strings.h"
#include "pipeline/job/options.h"

namespace dumpdiff {
namespace {

using Words = std::vector<std::string>;

Words ValueWords(const std::vector<std::string>* list) { return *list; }
template <typename T>
Words ValueWords(const std::optional<T>* value) {
  return *value ? Words{fmt::format("{}", **value)} : Words{};
}
template <typename T>
Words ValueWords(const T* value) {
  return {fmt::format("{}", *value)};
}

Words CurrentWords(const Argument& argument) {
  const Words values = std::visit([](const auto* target) { return ValueWords(target); }, argument.target);
  if (argument.IsFlag()) return values == Words{"true"} ? Words{argument.name} : Words{};
  Words words;
  for (const std::string& value : values) {
    const bool looks_like_flag = value.starts_with('-');
    if (!argument.IsOption()) {
      words.push_back(looks_like_flag ? "./" + value : value);
    } else if (argument.values != 0 && !words.empty()) {
      words.push_back(value);
    } else if (looks_like_flag) {
      words.push_back(argument.name + '=' + value);
    } else {
      words.insert(words.end(), {argument.name, value});
    }
  }
  return words;
}

}  // namespace

Words WordsOf(JobSpec spec, Arguments (*arguments)(JobSpec&), const std::vector<std::string_view>& except) {
  JobSpec usual{spec.kind};
  const Arguments given = arguments(spec);
  const Arguments defaults = arguments(usual);
  Words all;
  for (size_t i = 0; i < given.size(); ++i) {
    const Words words = CurrentWords(given[i]);
    if (words == CurrentWords(defaults[i]) || std::ranges::count(except, given[i].name) > 0) continue;
    all.insert(all.end(), words.begin(), words.end());
  }
  return all;
}

void SetOption(JobSpec& spec, const std::string& keyword, const OptionValue& value) {
  for (const Argument& argument : AllArguments(spec)) {
    std::string name = argument.name.substr(argument.IsOption() ? 2 : 0);
    std::ranges::replace(name, '-', '_');
    if (!EqualIgnoringCase(name, keyword)) continue;
    const auto* number = std::get_if<double>(&value);
    if (const auto range = argument.range;
        range && number != nullptr && !(*number >= range->first && *number <= range->second)) {
      Refuse("{} must be from {} to {}", keyword, range->first, range->second);
    }
    const auto* text = std::get_if<std::string>(&value);
    if (text != nullptr && !argument.choices.empty() && std::ranges::count(argument.choices, *text) == 0) {
      Refuse("{} must be one of '{}'", keyword, fmt::join(argument.choices, "', '"));
    }
    const auto assign = []<typename Target, typename Given>(Target* target, const Given& given) {
      constexpr bool kFits =
          std::is_constructible_v<Target, Given> && (std::is_same_v<Target, Given> || !std::ranges::range<Target>);
      if constexpr (kFits) *target = static_cast<Target>(given);
      return kFits;
    };
    if (std::visit(assign, argument.target, value)) return;
  }
  Refuse("{} is no option of {}, or has another type", keyword, NameOf(spec.kind));
}

}  // namespace dumpdiff
