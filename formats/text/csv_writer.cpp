#include "formats/text/csv_writer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "formats/text/character_search.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostDigits = 32;
constexpr int kBitsOfWritten = 8;

// These return the end of what they wrote.
template <typename Number>
char* WriteDigits(Number value, char* to) {
  return std::to_chars(to, to + kMostDigits, value).ptr;
}

char* WriteText(std::string_view text, char* to) { return std::ranges::copy(text, to).out; }

char* WriteExactly(Wide value, char* to) {
  const auto nearest = static_cast<double>(value);
  if (std::isnan(nearest)) return WriteText("nan", to);
  if (std::abs(nearest) < 0x1p53) {
    const auto whole = static_cast<int64_t>(nearest);
    return static_cast<double>(whole) == nearest ? WriteDigits(whole, to) : WriteDigits(nearest, to);
  }
  if (value > 0 && value < 0x1p64L) return WriteDigits(static_cast<uint64_t>(value), to);
  if (value < 0 && value >= -0x1p63L) return WriteDigits(static_cast<int64_t>(value), to);
  return WriteDigits(nearest, to);
}

char* EndAsFloat(char* begin, char* end) {
  return std::all_of(begin, end, [](char c) { return c != '.' && c <= '9'; }) ? WriteText(".0", end) : end;
}

}  // namespace

bool LooksLikeFormula(std::string_view text) {
  const auto* first = std::ranges::find_if(text, [](char c) { return c != '\'' && c != ' '; });
  return first != text.end() && (*first == '=' || *first == '+' || *first == '-' || *first == '@');
}

std::string NumberText(Wide value) {
  std::array<char, kMostDigits> digits;
  return {digits.data(), WriteExactly(value, digits.data())};
}

void CsvWriter::Grow(size_t characters) { text_.resize(2 * size_ + characters + 1); }

std::string CsvWriter::Take() {
  text_.resize(std::exchange(size_, 0));
  written_.clear();
  return std::exchange(text_, {});
}

void CsvWriter::Guarded(std::string_view text) {
  if (LooksLikeFormula(text)) return Quoted("'" + Printable(text));
  if (!AnyCharacter(text, [](auto c) { return (c <= '"') | (c == ',') | (c > '~'); })) return Word(text);
  IsPlainText(text) ? Quoted(text) : Quoted(Printable(text));
}

void CsvWriter::Quoted(std::string_view text) {
  char* to = Room(2 * text.size() + 2);
  if (!AnyCharacter(text, [](auto c) { return (c == ',') | (c == '"') | (c == '\n') | (c == '\r'); }))
    return EndCell(WriteText(text, to));
  *to++ = '"';
  for (size_t quote = 0; (quote = text.find('"')) != std::string_view::npos; text.remove_prefix(quote + 1))
    to = WriteText("\"", WriteText(text.substr(0, quote + 1), to));
  EndCell(WriteText("\"", WriteText(text, to)));
}

void CsvWriter::List(const Shape& numbers) {
  const std::string_view quote = "\"";
  char* to = Room(MostCharactersOf(numbers) + 2);
  EndCell(numbers.size() > 1 ? WriteText(quote, WriteShape(numbers, WriteText(quote, to))) : WriteShape(numbers, to));
}

void CsvWriter::AppendInteger(int64_t value) { EndCell(WriteDigits(value, Room(kMostDigits))); }

void CsvWriter::Unsigned(uint64_t value, std::string_view prefix) {
  EndCell(WriteDigits(value, WriteText(prefix, Room(prefix.size() + kMostDigits))));
}

void CsvWriter::Exact(Wide value) { EndCell(WriteExactly(value, Room(kMostDigits))); }

void CsvWriter::AppendFloat(double value, bool is_rounded) {
  char* to = Room(kMostDigits);
  if (value == 0) return EndCell(WriteText("0.0", to));
  if (written_.empty()) written_.resize(size_t{1} << kBitsOfWritten);
  Written& known = written_[std::bit_cast<uint64_t>(value) * 0x9E3779B97F4A7C15 >> (64 - kBitsOfWritten)];
  if (known.value == value && known.is_rounded == is_rounded)
    return EndCell(WriteText({text_.data() + known.place, known.length}, to));
  char* end = EndAsFloat(to, is_rounded ? WriteDigits(static_cast<float>(value), to) : WriteExactly(value, to));
  known = {value, is_rounded, static_cast<uint8_t>(end - to), size_};
  EndCell(end);
}

void CsvWriter::Float(Wide value) {
  if (const auto nearest = static_cast<double>(value); std::abs(nearest) < 0x1p53) return AppendFloat(nearest, false);
  char* to = Room(kMostDigits);
  EndCell(EndAsFloat(to, WriteExactly(value, to)));
}

void CsvWriter::Rounded(std::optional<double> value) {
  if (!value) return Empty();
  const double magnitude = std::abs(*value);
  AppendFloat(*value, magnitude > 1e-37 && magnitude < 1e5);
}

}  // namespace dumpdiff
