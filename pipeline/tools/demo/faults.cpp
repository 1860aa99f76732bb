#include "pipeline/tools/demo/demo_run.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace dumpdiff {
namespace {

using TileValues = std::vector<double>;

template <double (*kChange)(double)>
void ChangeEach(int64_t /*columns*/, TileValues& tile) {
  std::transform(tile.begin(), tile.end(), tile.begin(), kChange);
}

double Doubled(double value) { return 2 * value; }
double Negated(double value) { return -value; }
double Raised(double value) { return value + 0.5; }
double Saturated(double value) { return std::clamp(value, -1.0, 1.0); }
double Zeroed(double /*value*/) { return 0; }

void ZeroLastRows(int64_t columns, TileValues& tile) {
  std::fill(tile.end() - std::max<int64_t>(std::ssize(tile) / columns / 4, 1) * columns, tile.end(), 0);
}

void StoreByColumns(int64_t columns, TileValues& tile) {
  const TileValues by_rows = tile;
  const int64_t rows = std::ssize(tile) / columns;
  for (int64_t i = 0; i < std::ssize(tile); ++i) tile[i % columns * rows + i / columns] = by_rows[i];
}

void ShiftByEight(int64_t /*columns*/, TileValues& tile) {
  std::rotate(tile.begin(), tile.end() - 8 % std::ssize(tile), tile.end());
}

void FillLastColumns(int64_t columns, TileValues& tile) {
  for (int64_t i = 0; i < std::ssize(tile); ++i) tile[i] = 4 * (i % columns) < 3 * columns ? tile[i] : 7;
}

// As if the offset of the lower half had been forgotten.
void RepeatUpperRows(int64_t columns, TileValues& tile) {
  const int64_t half = (std::ssize(tile) / columns + 1) / 2 * columns;
  std::copy(tile.begin(), tile.end() - half, tile.begin() + half);
}

void SwapNeighbours(int64_t /*columns*/, TileValues& tile) {
  for (size_t i = 1; i < tile.size(); i += 2) std::swap(tile[i - 1], tile[i]);
}

void PlantNans(int64_t /*columns*/, TileValues& tile) {
  for (size_t i = tile.size() / 3; i < std::min(tile.size() / 3 + 3, tile.size()); ++i) tile[i] = NAN;
}

struct FaultKind {
  std::string_view name;
  void (*apply)(int64_t columns, TileValues& tile);
};

constexpr std::array<FaultKind, 12> kFaultKinds = {{
    {"nonfinite", PlantNans},
    {"all_zero", ChangeEach<Zeroed>},
    {"zero_tail", ZeroLastRows},
    {"scaled", ChangeEach<Doubled>},
    {"negated", ChangeEach<Negated>},
    {"offset", ChangeEach<Raised>},
    {"saturated", ChangeEach<Saturated>},
    {"transposed", StoreByColumns},
    {"shifted", ShiftByEight},
    {"fill", FillLastColumns},
    {"repeated", RepeatUpperRows},
    {"permuted", SwapNeighbours},
}};

}  // namespace

std::vector<std::string> FaultKinds() {
  std::vector<std::string> names;
  names.reserve(kFaultKinds.size());
  for (const FaultKind& kind : kFaultKinds) names.emplace_back(kind.name);
  return names;
}

void ApplyFault(std::string_view kind, int64_t columns, std::vector<double>& tile) {
  for (const FaultKind& known : kFaultKinds) {
    if (known.name == kind) known.apply(columns, tile);
  }
}

}  // namespace dumpdiff
