#include "pipeline/judge/rulebook.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "formats/tensor_files/saved_text.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// Ends the parse, as toml++'s own errors do.
struct RulesMistake {
  size_t line;
  std::string what;
};

template <typename... Args>
[[noreturn]] void Mistake(const toml::node& at, fmt::format_string<Args...> format, Args&&... args) {
  throw RulesMistake{at.source().begin.line, fmt::format(format, std::forward<Args>(args)...)};
}

void CheckKeys(const toml::table& table, std::vector<std::string_view> known) {
  known.insert(known.end(), {"name", "symbol", "opcode", "dtype", "kernel"});
  for (const auto& [key, value] : table) {
    if (std::find(known.begin(), known.end(), key.str()) != known.end()) continue;
    Mistake(value, "unknown key '{}'; there are {}", key.str(), fmt::join(known, ", "));
  }
}

std::string TextAt(const toml::node& node, std::string_view key) {
  if (!node.is_string() || Trim(node.as_string()->get()).empty()) Mistake(node, "{} takes text in quotes", key);
  return node.as_string()->get();
}

// A list, or one item on its own.
std::vector<const toml::node*> ItemsAt(const toml::table& table, std::string_view key) {
  const toml::node* node = table.get(key);
  if (node == nullptr) return {};
  if (!node->is_array()) return {node};
  std::vector<const toml::node*> items;
  for (const toml::node& item : *node->as_array()) items.push_back(&item);
  if (items.empty()) Mistake(*node, "the list {} is empty", key);
  return items;
}

uint64_t KernelAt(const toml::node& node) {
  if (node.is_integer() && node.as_integer()->get() >= 0) return node.as_integer()->get();
  const std::string text = node.is_string() ? node.as_string()->get() : "";
  const bool hexadecimal = text.starts_with("0x");
  const char* end = text.data() + text.size();
  uint64_t hash = 0;
  const auto parsed = std::from_chars(text.data() + (hexadecimal ? 2 : 0), end, hash, hexadecimal ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != end) Mistake(node, "kernel takes a func_hash, such as \"4711\"");
  return hash;
}

std::vector<std::string> TextsAt(const toml::table& table, std::string_view key) {
  std::vector<std::string> texts;
  for (const toml::node* item : ItemsAt(table, key)) texts.push_back(TextAt(*item, key));
  return texts;
}

Selector SelectorIn(const toml::table& table) {
  Selector selector{TextsAt(table, "name"), TextsAt(table, "symbol"), TextsAt(table, "opcode")};
  for (const toml::node* item : ItemsAt(table, "kernel")) selector.kernels.push_back(KernelAt(*item));
  for (const toml::node* item : ItemsAt(table, "dtype")) {
    const std::optional<ElementType> type = ParseElementType(TextAt(*item, "dtype"));
    if (!type) Mistake(*item, "there is no type named '{}'", TextAt(*item, "dtype"));
    selector.types.push_back(*type);
  }
  return selector;
}

void ReadTolerance(const toml::table& table, std::string_view key, std::optional<double>& tolerance) {
  const toml::node* node = table.get(key);
  if (node == nullptr) return;
  tolerance = node->is_number() ? node->value<double>() : std::nullopt;
  if (!tolerance || !std::isfinite(*tolerance) || *tolerance < 0) {
    Mistake(*node, "{} takes a finite number that is not negative, without quotes", key);
  }
}

void ReadSwitch(const toml::table& table, std::string_view key, std::optional<bool>& value) {
  const toml::node* node = table.get(key);
  if (node == nullptr) return;
  if (!node->is_boolean()) Mistake(*node, "{} takes true or false", key);
  value = node->as_boolean()->get();
}

RuleChoice ChoiceIn(const toml::table& table, const RuleChoice& base) {
  const toml::node* named = table.get("rule");
  RuleChoice choice{.name = table.contains("ulp") ? "ulp" : ""};
  if (named != nullptr) choice.name = TextAt(*named, "rule");
  ReadTolerance(table, "rtol", choice.rtol);
  ReadTolerance(table, "atol", choice.atol);
  ReadTolerance(table, "ulp", choice.ulp);
  ReadSwitch(table, "equal_inf", choice.equal_inf);
  ReadSwitch(table, "equal_nan", choice.equal_nan);
  if (const std::string why = ContradictionIn(Overlay(choice, base)); !why.empty())
    Mistake(named != nullptr ? *named : table, "{}", why);
  return choice;
}

std::chrono::year_month_day DateAt(const toml::node& node) {
  toml::date date{};
  if (node.is_date()) date = node.as_date()->get();
  if (node.is_string() && MatchesGlob("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]", node.as_string()->get())) {
    const std::string& text = node.as_string()->get();
    date = toml::date(std::stoi(text), std::stoi(text.substr(5)), std::stoi(text.substr(8)));
  }
  const std::chrono::year_month_day day{std::chrono::year(date.year), std::chrono::month(date.month),
                                        std::chrono::day(date.day)};
  if (!day.ok()) Mistake(node, "expires takes a date such as 2027-01-31");
  return day;
}

Waiver WaiverIn(const toml::table& table, std::string place, std::chrono::sys_days today) {
  CheckKeys(table, {"reason", "expires", "owner", "run", "cause"});
  for (const std::string_view key : {"reason", "expires"}) {
    if (!table.contains(key)) Mistake(table, "the waiver lacks '{}'", key);
  }
  const toml::node* owner = table.get("owner");
  const size_t choosing_keys = table.size() - (owner != nullptr ? 3 : 2);
  if (choosing_keys == 0) {
    Mistake(table, "the waiver names no tensor; give run, cause, name, symbol, opcode, dtype or kernel");
  }
  const std::chrono::year_month_day last = DateAt(*table.get("expires"));
  return {.place = std::move(place),
          .selector = SelectorIn(table),
          .runs = TextsAt(table, "run"),
          .causes = TextsAt(table, "cause"),
          .reason = TextAt(*table.get("reason"), "reason"),
          .owner = owner != nullptr ? TextAt(*owner, "owner") : "",
          .last_day = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(last.year()),
                                  static_cast<unsigned>(last.month()), static_cast<unsigned>(last.day())),
          .expired = std::chrono::sys_days(last) < today,
          .names_only_runs = choosing_keys == 1 && table.contains("run")};
}

std::shared_ptr<const Rulebook> RulebookIn(std::string_view text, const std::string& file, const RuleChoice& base,
                                           std::chrono::sys_days today) {
  // toml++ recurses once for each dot in a key.
  size_t line = 1;
  for (std::string_view rest = text; !rest.empty(); ++line) {
    if (TakeUntil('\n', rest).size() <= kMaxRulesLineBytes) continue;
    throw RulesMistake{line, fmt::format("it is longer than {} bytes", kMaxRulesLineBytes)};
  }
  const toml::table root = toml::parse(text);
  std::vector<RuleEntry> entries;
  std::vector<Waiver> waivers;
  for (const auto& [key, tables] : root) {
    if ((key != "rule" && key != "waiver") || !tables.is_array_of_tables()) {
      Mistake(tables, "'{}' is neither a [[rule]] nor a [[waiver]]", key.str());
    }
    for (const toml::node& node : *tables.as_array()) {
      const toml::table& table = *node.as_table();
      const std::string place = fmt::format("{}:{}", file, node.source().begin.line);
      if (key == "waiver") {
        waivers.push_back(WaiverIn(table, place, today));
        continue;
      }
      CheckKeys(table, {"id", "rule", "rtol", "atol", "ulp", "equal_inf", "equal_nan"});
      const toml::node* id = table.get("id");
      entries.push_back({place, id != nullptr ? TextAt(*id, "id") : place, SelectorIn(table), ChoiceIn(table, base)});
    }
  }
  return std::make_shared<const Rulebook>(text, std::move(entries), std::move(waivers));
}

}  // namespace

Result<std::shared_ptr<const Rulebook>> ParseRules(std::string_view saved, const std::string& path,
                                                   const RuleChoice& base, std::chrono::sys_days today) {
  if (saved.size() > kMaxRulesFileBytes) return Fail("{}: it is past the limit of {} bytes", path, kMaxRulesFileBytes);
  std::string converted;
  try {
    return RulebookIn(PlainText(saved, converted), BaseName(path), base, today);
  } catch (const toml::parse_error& error) {
    return Fail("{}: line {}: {}", path, error.source().begin.line, error.description());
  } catch (const RulesMistake& mistake) {
    return Fail("{}: line {}: {}", path, mistake.line, mistake.what);
  }
}

Result<std::shared_ptr<const Rulebook>> ReadRulesFile(const std::string& path, const RuleChoice& base) {
  const Result<std::string> saved = ReadFileStart(Directory(), path, kMaxRulesFileBytes + 1);
  if (!saved) return Forward(saved);
  return ParseRules(*saved, path, base, std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now()));
}

}  // namespace dumpdiff
