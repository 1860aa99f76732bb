#include "formats/tensor_files/number_lines.h"

#include <fast_float/fast_float.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/reader.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr size_t kTextChunkBytes = size_t{512} << 10;
constexpr std::string_view kValueEnds = " \t\r\n,;#\"";

bool IsDecimalDigit(char c) { return c >= '0' && c <= '9'; }
bool EndsValue(char c) { return c == '\n' || kValueEnds.find(c) != std::string_view::npos; }

double LargestFinite(ElementType type) {
  double largest = 0;
  for (const float value : ByteValues(type)) largest = std::isfinite(value) && value > largest ? value : largest;
  return largest;
}

// Parses whole lines.
class ChunkParser {
 public:
  ChunkParser(std::string_view text, ElementType type) : text_(text), type_(type), width_(BytesOf(type)) {}

  void Parse() {
    if (width_ == 1) largest_ = LargestFinite(type_);
    // A value and its separator take two bytes at least. Only the pages that are written cost memory.
    auto buffer = HeapBytes::Allocate((text_.size() / 2 + 1) * width_);
    if (!buffer) return Refuse(text_.data(), buffer.error().message);
    values_ = std::move(*buffer);
    const char* end = text_.data() + text_.size();
    for (const char* at = text_.data(); at != nullptr && at != end;) at = ParseLine(at, end);
  }

  std::string_view Text() const { return text_; }
  const NumberLayout& Layout() const { return layout_; }
  const char* ProblemPlace() const { return problem_place_; }
  const std::string& Problem() const { return problem_; }

  void MoveValuesTo(std::byte* to) {
    std::memcpy(to, values_->Data(), layout_.count * width_);
    values_.reset();
  }

 private:
  // How the values of one line are parted.
  struct Separators {
    const char* tight_comma = nullptr;
    bool other_than_comma = false;
    int commas = 0;
    int marks = 0;  // commas and semicolons since the last value
    bool after_comma = false;
  };

  // Returns the start of the next line, or null after a problem.
  const char* ParseLine(const char* line, const char* end) {
    const int64_t before = layout_.count;
    Separators separators;
    const char* at = line;
    while (at != end && *at != '\n') {
      if (IsDecimalDigit(*at) || *at == '-' || !EndsValue(*at)) {
        const bool first = layout_.count == before;
        if (separators.marks > (first ? 0 : 1)) return Refused(at, "a cell is empty");
        separators.other_than_comma |= !first && !separators.after_comma;
        separators.marks = 0;
        separators.after_comma = false;
        at = ParseValue(at, end);
        if (at == nullptr) return nullptr;
      } else if (*at == '#') {
        if (StartsWithSpreadsheetError({at, end})) return Refused(at, "a cell holds a spreadsheet's error value");
        at = std::find_if(at, end, [](char c) { return c == '\n' || c == '\r'; });
      } else if (*at == '"') {
        if (HasCommaInQuotes(at, line, end)) return Refused(at, "a quoted number has a comma; write a decimal point");
        ++at;
      } else {
        NoteSeparator(at++, line, end, separators);
      }
    }
    if (separators.tight_comma != nullptr && !NoteTightComma({line, at}, separators)) return nullptr;
    NoteLine(line, layout_.count - before);
    return at == end ? end : at + 1;
  }

  static bool HasCommaInQuotes(const char* quote, const char* line, const char* end) {
    const bool closes = quote != line && !EndsValue(quote[-1]);
    const char* next = std::find_if(quote + 1, end, EndsValue);
    return !closes && next != end && *next == ',' && next != quote + 1;
  }

  static void NoteSeparator(const char* at, const char* line, const char* end, Separators& separators) {
    separators.marks += *at == ',' || *at == ';' ? 1 : 0;
    if (*at != ',') return;
    separators.after_comma = true;
    const bool tight = at != line && IsDecimalDigit(at[-1]) && at + 1 != end && IsDecimalDigit(at[1]);
    if (!tight) return;
    ++separators.commas;
    if (separators.tight_comma == nullptr) separators.tight_comma = at;
  }

  bool NoteTightComma(std::string_view line, const Separators& separators) {
    if (separators.other_than_comma) {
      Refuse(separators.tight_comma, "it seems to have a decimal comma; write a decimal point, and no grouping");
      return false;
    }
    if (layout_.tight_comma == nullptr) layout_.tight_comma = separators.tight_comma;
    layout_.has_point = layout_.has_point || line.substr(0, line.find('#')).find('.') != std::string_view::npos;
    layout_.has_two_commas |= separators.commas > 1;
    return true;
  }

  void NoteLine(const char* line, int64_t values) {
    if (values == layout_.columns || values == 0) return;
    if (layout_.columns == 0) {
      layout_.columns = values;
      layout_.first_line = line;
    } else if (layout_.ragged == nullptr) {
      layout_.ragged = line;
    }
  }

  const char* ParseValue(const char* at, const char* end) {
    const char* digits = *at == '+' && at + 1 != end && at[1] != '-' ? at + 1 : at;
    double value = 0;
    const auto [after, error] = fast_float::from_chars(digits, end, value);
    if (error == std::errc::invalid_argument || (after != end && !EndsValue(*after))) {
      return Refused(at, fmt::format("'{}' is not a number", WordAt(at, end)));
    }
    std::byte* to = values_->Data() + layout_.count * width_;
    const auto narrow = static_cast<float>(value);
    if (type_ == ElementType::kFloat32 && std::isfinite(narrow)) {
      StoreAt(to, narrow);
    } else if (type_ == ElementType::kFloat64 && std::isfinite(value)) {
      StoreAt(to, value);
    } else if (!StoreChecked({digits, after}, value, to)) {
      return Refused(at, fmt::format("{} does not fit {} (--dtype names the type)", WordAt(at, end), NameOf(type_)));
    }
    ++layout_.count;
    return after;
  }

  bool StoreChecked(std::string_view word, double value, std::byte* to) const {
    if (Is64BitInteger(type_) && std::abs(value) >= 0x1p53) {
      const std::optional<int64_t> with_sign = ParseInteger(word);
      const std::optional<uint64_t> without = ParseUnsigned(word);
      StoreAt(to, without.value_or(static_cast<uint64_t>(with_sign.value_or(0))));
      return type_ == ElementType::kInt64 ? with_sign.has_value() : without.has_value();
    }
    if (std::isinf(value) && word.find_first_of("iI") == std::string_view::npos) return false;
    EncodeElement(type_, value, to);
    const double stored = DecodeElement(type_, to);
    if (!IsFloat(type_) || std::isinf(value)) return stored == value;
    if (std::isnan(value)) return std::isnan(stored);
    return std::isfinite(stored) && (width_ > 1 || std::abs(value) <= largest_);
  }

  static std::string_view WordAt(const char* at, const char* end) {
    return {at, std::find_if(at, at + std::min<ptrdiff_t>(end - at, 40), EndsValue)};
  }

  void Refuse(const char* place, std::string problem) {
    problem_place_ = place;
    problem_ = std::move(problem);
  }

  const char* Refused(const char* place, std::string problem) {
    Refuse(place, std::move(problem));
    return nullptr;
  }

  std::string_view text_;
  ElementType type_;
  size_t width_;
  double largest_ = 0;  // of a one-byte type, which would saturate silently
  std::shared_ptr<HeapBytes> values_;
  NumberLayout layout_;
  const char* problem_place_ = nullptr;
  std::string problem_;
};

void AppendLayout(const NumberLayout& next, NumberLayout& layout) {
  layout.count += next.count;
  if (layout.columns == 0) {
    layout.columns = next.columns;
    layout.first_line = next.first_line;
  }
  if (layout.ragged == nullptr) layout.ragged = next.columns != layout.columns ? next.first_line : next.ragged;
  if (layout.tight_comma == nullptr) layout.tight_comma = next.tight_comma;
  layout.has_point |= next.has_point;
  layout.has_two_commas |= next.has_two_commas;
}

template <typename Visit>
void ForEachChunk(size_t chunks, Visit visit) {
  // The loop is isolated, so that a thread that waits for it does not open further files.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(size_t{0}, chunks, visit); });
}

}  // namespace

Result<NumberLines> ParseNumberLines(std::string_view text, std::string_view body, ElementType type,
                                     const Storage& storage) {
  std::vector<ChunkParser> chunks;
  while (!body.empty()) {
    const size_t size = std::min(body.find('\n', kTextChunkBytes), body.size() - 1) + 1;
    chunks.emplace_back(body.substr(0, size), type);
    body.remove_prefix(size);
  }
  ForEachChunk(chunks.size(), [&](size_t i) {
    storage.WillRead(AsBytes(chunks[i].Text()));
    chunks[i].Parse();
    storage.DoneReading(AsBytes(chunks[i].Text()));
  });
  NumberLayout layout;
  std::vector<int64_t> firsts;
  for (const ChunkParser& chunk : chunks) {
    if (chunk.ProblemPlace() != nullptr) {
      return Fail("line {}: {}", LineNumberAt(text, chunk.ProblemPlace()), chunk.Problem());
    }
    firsts.push_back(layout.count);
    AppendLayout(chunk.Layout(), layout);
  }
  const auto values = HeapBytes::Allocate(layout.count * BytesOf(type));
  if (!values) return Forward(values);
  std::byte* data = (*values)->Data();
  ForEachChunk(chunks.size(), [&](size_t i) { chunks[i].MoveValuesTo(data + firsts[i] * BytesOf(type)); });
  return NumberLines{Tensor::In(*values, data, type, {layout.count}), layout};
}

bool AreWholeNumbers(std::string_view body, const Storage& storage) {
  bool in_comment = false;
  for (size_t first = 0; first < body.size(); first += kTextChunkBytes) {
    const std::string_view chunk = body.substr(first, kTextChunkBytes);
    for (const char c : chunk) {
      in_comment = c == '#' || (in_comment && c != '\n');
      if (!in_comment && (c == '.' || c >= 'A')) return false;
    }
    storage.DoneReading(AsBytes(chunk));
  }
  return true;
}

int64_t LineNumberAt(std::string_view text, const char* place) { return 1 + std::count(text.data(), place, '\n'); }

const char* LineOfValue(std::string_view body, int64_t index) {
  const char* place = body.data();
  while (!body.empty() && index >= 0) {
    std::string_view line = TakeUntil('\n', body);
    place = line.data();
    line = TakeUntil('#', line);
    for (size_t i = 0; i < line.size(); ++i) index -= !EndsValue(line[i]) && (i == 0 || EndsValue(line[i - 1])) ? 1 : 0;
  }
  return place;
}

bool StartsWithSpreadsheetError(std::string_view text) {
  constexpr std::array<std::string_view, 7> kErrors = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                                       "#NUM!",   "#REF!", "#VALUE!"};
  return std::any_of(kErrors.begin(), kErrors.end(), [&](std::string_view error) { return text.starts_with(error); });
}

bool IsNumberLine(std::string_view line) {
  bool has_value = StartsWithSpreadsheetError(line);
  for (line = TakeUntil('#', line); !line.empty();) {
    const std::string_view word = line.substr(0, line.find_first_of(kValueEnds));
    if (!word.empty() && !ParseDouble(word)) return false;
    has_value = has_value || !word.empty();
    line.remove_prefix(std::min(word.size() + 1, line.size()));
  }
  return has_value;
}

}  // namespace dumpdiff
