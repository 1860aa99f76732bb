#include "pipeline/history/night_rows.h"

#include <algorithm>
#include <cmath>

#include "formats/io/zstd_frames.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr double kErrorCodesInAnOctave = 256;
constexpr double kLeastErrorExponent = -128;
constexpr double kTickCodesInAnOctave = 1024;
constexpr size_t kFixedBytesOfARow = 5;
constexpr size_t kMostBytesOfARow = 1024;

uint16_t NonZeroCode(double code) { return static_cast<uint16_t>(std::clamp(std::round(code), 1.0, 65535.0)); }

}  // namespace

uint16_t ErrorCode(double mean_error) {
  return mean_error > 0 ? NonZeroCode((std::log2(mean_error) - kLeastErrorExponent) * kErrorCodesInAnOctave) : 0;
}

double ErrorOfCode(uint16_t code) {
  return code == 0 ? 0 : std::exp2(code / kErrorCodesInAnOctave + kLeastErrorExponent);
}

uint16_t TicksCode(int64_t ticks) { return ticks > 0 ? NonZeroCode(std::log2(ticks) * kTickCodesInAnOctave) : 0; }

double TicksOfCode(uint16_t code) { return code == 0 ? 0 : std::exp2(code / kTickCodesInAnOctave); }

std::string Failure::Line() const {
  return fmt::format("{:.100}\t{:.100}\t{:.4g}\t{:.4g}\t{}\t{:.4g}\t{:.4g}\t{}\t{:.4g}\t{}", symptom, since, size.mean,
                     size.largest, size.nonfinite, reported.mean, reported.largest, reported.nonfinite, tested_abs_mean,
                     uncovered);
}

Failure Failure::OfLine(std::string_view line) {
  const auto text = [&] { return Printable(TakeUntil('\t', line)); };
  const auto number = [&] { return ParseDouble(TakeUntil('\t', line)).value_or(0); };
  return {text(), text(), {number(), number(), number()}, {number(), number(), number()}, number(), number()};
}

void NightRows::Resize(size_t rows) {
  states.resize(rows);
  errors.resize(rows);
  ticks.resize(rows);
}

std::string NightRows::Pack() const {
  std::string bytes = fmt::format("{}\n", states.size());
  const size_t header = bytes.size();
  bytes.resize(header + kFixedBytesOfARow * states.size());
  char* column =
      std::ranges::transform(states, &bytes[header], [](RowState state) { return static_cast<char>(state); }).out;
  for (const std::vector<uint16_t>* codes : {&errors, &ticks}) {
    for (const int shift : {0, 8}) {
      column =
          std::ranges::transform(*codes, column, [=](uint16_t code) { return static_cast<char>(code >> shift); }).out;
    }
  }
  for (size_t row = 0; row < states.size(); ++row) {
    if (IsFailing(states[row])) bytes.append(failures.at(row)) += '\n';
  }
  return CompressFrame(bytes);
}

Result<NightRows> NightRows::Unpack(std::string_view packed, size_t most_rows,
                                    const std::function<bool(size_t)>& wanted) {
  const Result<std::string> bytes = InflateFrame(packed, (most_rows + 1) * kMostBytesOfARow);
  if (!bytes) return Forward(bytes);
  std::string_view rest = *bytes;
  const size_t count = ParseUnsigned(TakeUntil('\n', rest)).value_or(SIZE_MAX);
  if (count > most_rows || rest.size() < count * kFixedBytesOfARow) return Fail("a night has other rows than its run");
  NightRows rows;
  rows.Resize(count);
  const auto* columns = reinterpret_cast<const uint8_t*>(rest.data());
  rest.remove_prefix(count * kFixedBytesOfARow);
  for (size_t row = 0; row < count; ++row) {
    if (columns[row] > static_cast<uint8_t>(RowState::kWaived)) return Fail("a row has an unknown state");
    rows.states[row] = static_cast<RowState>(columns[row]);
    rows.errors[row] = columns[count + row] | columns[2 * count + row] << 8;
    rows.ticks[row] = columns[3 * count + row] | columns[4 * count + row] << 8;
    if (!IsFailing(rows.states[row])) continue;
    const std::string_view line = TakeUntil('\n', rest);
    if (!wanted || wanted(row)) rows.failures[row] = line;
  }
  return rows;
}

}  // namespace dumpdiff
