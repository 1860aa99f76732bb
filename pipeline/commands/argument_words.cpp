#include "pipeline/commands/argument_words.h"

#include <fmt/core.h>

#include <algorithm>

namespace dumpdiff {
namespace {

using Words = std::vector<std::string>;

Words ValueWords(const std::vector<std::string>* list) { return *list; }
Words ValueWords(const std::optional<double>* value) { return *value ? Words{fmt::format("{}", **value)} : Words{}; }
template <typename T>
Words ValueWords(const T* value) {
  return {fmt::format("{}", *value)};
}

Words CurrentWords(const Argument& argument) {
  if (const auto* flag = std::get_if<bool*>(&argument.target)) return **flag ? Words{argument.name} : Words{};
  Words words;
  for (const std::string& value : std::visit([](const auto* target) { return ValueWords(target); }, argument.target)) {
    const bool looks_like_flag = value.starts_with('-');
    if (!argument.name.starts_with('-')) {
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

ArgumentWords::ArgumentWords(const std::vector<Argument>& arguments) {
  for (const Argument& argument : arguments) defaults_.emplace_back(argument, CurrentWords(argument));
}

std::vector<std::string> ArgumentWords::Given(const std::vector<std::string_view>& except) const {
  Words given;
  for (const auto& [argument, default_words] : defaults_) {
    const Words words = CurrentWords(argument);
    const bool excepted = std::find(except.begin(), except.end(), argument.name) != except.end();
    if (words != default_words && !excepted) given.insert(given.end(), words.begin(), words.end());
  }
  return given;
}

}  // namespace dumpdiff
