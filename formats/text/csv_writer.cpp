#include "formats/text/csv_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

using DigitBuffer = std::array<char, 32>;

template <typename Number>
std::string_view Digits(Number value, DigitBuffer& buffer) {
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
}

std::string_view ExactDigits(Wide value, DigitBuffer& buffer) {
  const auto nearest = static_cast<double>(value);
  if (std::isnan(nearest)) return "nan";
  if (nearest == 0) return "0";
  const double magnitude = std::abs(nearest);
  if (magnitude < 0x1p53) {
    const auto whole = static_cast<int64_t>(nearest);
    return static_cast<double>(whole) == nearest ? Digits(whole, buffer) : Digits(nearest, buffer);
  }
  if (value > 0 && value < 0x1p64L) return Digits(static_cast<uint64_t>(value), buffer);
  if (value < 0 && value >= -0x1p63L) return Digits(static_cast<int64_t>(value), buffer);
  return Digits(nearest, buffer);
}

}  // namespace

bool LooksLikeFormula(std::string_view text) {
  const size_t first = text.find_first_not_of("' ");
  return first != std::string_view::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos;
}

std::string NumberText(Wide value) {
  DigitBuffer buffer;
  return std::string(ExactDigits(value, buffer));
}

void CsvWriter::Append(std::string_view cell) {
  text_ += cell;
  text_ += ',';
}

template <typename Number>
void CsvWriter::AppendNumber(Number value) {
  DigitBuffer buffer;
  Append(Digits(value, buffer));
}

void CsvWriter::Text(std::string_view text) {
  uint8_t unusual = 0;
  for (const char c : text) unusual |= static_cast<uint8_t>(static_cast<uint8_t>(c - 0x20) >= 0x5F);
  if (LooksLikeFormula(text)) return Verbatim("'" + Printable(text));
  if (unusual != 0) return Verbatim(Printable(text));
  Verbatim(text);
}

void CsvWriter::Verbatim(std::string_view text) {
  uint8_t special = 0;
  for (const char c : text) special |= static_cast<uint8_t>(c == ',' || c == '"' || c == '\n' || c == '\r');
  if (special == 0) return Append(text);
  text_ += '"';
  for (size_t quote = 0; (quote = text.find('"')) != std::string_view::npos; text.remove_prefix(quote + 1)) {
    text_.append(text, 0, quote + 1) += '"';
  }
  text_.append(text) += "\",";
}

void CsvWriter::Integer(int64_t value) { AppendNumber(value); }
void CsvWriter::Unsigned(uint64_t value) { AppendNumber(value); }

void CsvWriter::Exact(Wide value) {
  DigitBuffer buffer;
  Append(ExactDigits(value, buffer));
}

void CsvWriter::AppendFloat(std::string_view digits) {
  text_ += digits;
  text_ += std::ranges::all_of(digits, [](char c) { return c != '.' && c <= '9'; }) ? ".0," : ",";
}

void CsvWriter::Float(Wide value) {
  DigitBuffer buffer;
  AppendFloat(ExactDigits(value, buffer));
}

void CsvWriter::Rounded(std::optional<double> value) {
  if (!value) return Empty();
  const double magnitude = std::abs(*value);
  DigitBuffer buffer;
  AppendFloat(magnitude > 1e-37 && magnitude < 1e5 ? Digits(static_cast<float>(*value), buffer)
                                                   : ExactDigits(*value, buffer));
}

}  // namespace dumpdiff
