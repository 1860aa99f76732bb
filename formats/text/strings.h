#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/core/shape.h"

namespace dumpdiff {

inline std::string_view Trim(std::string_view text) {
  const auto is_space = [](char c) { return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view WithoutBom(std::string_view text);
bool EqualIgnoringCase(std::string_view a, std::string_view b);

// Removes the text up to the first separator, and the separator, from `text`, and returns it.
inline std::string_view TakeUntil(char separator, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

// The whole text must be the number.
std::optional<int64_t> ParseInteger(std::string_view text);
std::optional<uint64_t> ParseUnsigned(std::string_view text);
std::optional<double> ParseDouble(std::string_view text);

// "[16,64]", "[16, 64]" or "[]".
std::optional<Shape> ParseList(std::string_view text);

// Valid UTF-8 on one line: control characters and stray bytes become \xNN.
std::string Printable(std::string_view text);
// Whether it is all printable ASCII, which Printable leaves as it is.
bool IsPlainText(std::string_view text);

// "14,080"
std::string Grouped(int64_t number);

// Shell-style patterns: `*`, `?` and `[...]`.
bool MatchesGlob(const std::string& pattern, const std::string& text);

// The pattern that matches just this text.
std::string GlobEscaped(std::string_view text);

// One word for a POSIX shell.
std::string ShellQuoted(std::string_view text);

// The words of a command, each quoted where needed.
std::string ShellLine(const std::vector<std::string>& words);

// A hash that is the same on every machine and in every release, for identities that are stored.
// To hash text in parts, pass the hash of the parts before.
uint64_t StableHash(std::string_view text, uint64_t hash = 0xCBF29CE484222325);

}  // namespace dumpdiff
