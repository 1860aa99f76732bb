#include "pipeline/sources/pypto/tile_record.h"

#include <tbb/concurrent_set.h>

#include <cmath>

namespace dumpdiff {
namespace {

float ErrorOf(const Offender& offender) {
  const auto error = static_cast<float>(std::abs(offender.tested - offender.golden));
  if (!std::isnan(error)) return error;
  return offender.golden == offender.tested || std::isnan(offender.golden) == std::isnan(offender.tested) ? 0
                                                                                                          : HUGE_VALF;
}

TileErrors ErrorsOf(const Row& row) {
  const Figures& figures = *row.figures;
  const auto rms = static_cast<double>(std::sqrt(figures.golden_squares / std::max<int64_t>(figures.FinitePairs(), 1)));
  const auto share = [&](double error) { return error == 0 ? 0 : static_cast<float>(error / rms); };
  TileErrors errors{figures.UnsharedNonFinite() > 0 ? HUGE_VALF : static_cast<float>(figures.max_abs),
                    share(static_cast<double>(figures.max_abs)), share(figures.Rmse().value_or(0))};
  for (const Offender& offender : row.offenders) {
    errors.first = ErrorOf(offender);
    errors.first_index = offender.flat_index;
    if (errors.first > 0) break;
  }
  return errors;
}

Fingerprint FingerprintOf(const SideTotals& values, ElementType type) {
  constexpr double kRoundingOfSums = 1e-5;
  constexpr double kLeastRoundingOfFloats = 1e-3;
  if (values.finite == 0) return {.finite = 0};
  const double rounding = IsFloat(type) ? std::max(4 * EpsilonOf(type), kLeastRoundingOfFloats) : kRoundingOfSums;
  return {static_cast<float>(values.min),     static_cast<float>(values.max), static_cast<float>(values.sum),
          static_cast<float>(values.abs_sum), static_cast<float>(rounding),   values.finite};
}

}  // namespace

bool Fingerprint::DiffersFrom(const Fingerprint& other) const {
  if (finite < 0 || other.finite < 0) return false;
  const float of_sums = rounding * std::max(abs_sum, other.abs_sum);
  const float of_values = rounding * std::max({-min, max, -other.min, other.max});
  return finite != other.finite || std::abs(min - other.min) > of_values || std::abs(max - other.max) > of_values ||
         std::abs(sum - other.sum) > of_sums || std::abs(abs_sum - other.abs_sum) > of_sums;
}

struct RawLayouts::Set : tbb::concurrent_set<RawLayout> {};

RawLayouts::RawLayouts() : set_(std::make_unique<Set>()) {}
RawLayouts::~RawLayouts() = default;

const RawLayout* RawLayouts::Of(const DumpHeader& header) {
  const RawLayout layout{header.type, InValues(*header.type, header.raw_shape)};
  const auto found = set_->find(layout);
  return &*(found != set_->end() ? found : set_->insert(layout).first);
}

TileRecord RecordOf(const LoadedTile& tile, const DumpName& name, const Row& row, RawLayouts& layouts) {
  const DumpHeader& header = tile.dump->header;
  TileRecord record{.box = tile.box,
                    .time_stamp = header.time_stamp,
                    .golden = tile.match.golden,
                    .address = header.address,
                    .layout = layouts.Of(header),
                    .root_run = {name.seq, header.func_id},
                    .root_hash = header.root_hash,
                    .func_hash = header.func_hash,
                    .task = header.TaskWithoutFlags(),
                    .core = header.core,
                    .raw_magic = header.raw_magic,
                    .state = StateOf(row),
                    .symptom = row.diagnosis.symptom,
                    .absence = tile.match.absence,
                    .execution = row.task->execution.value_or(Ticks{})};
  if (row.figures) record.fingerprint = FingerprintOf(row.figures->tested, *header.type->element);
  if (record.state >= ValueState::kRight) record.errors = ErrorsOf(row);
  if (name.operand.is_output) {
    record.output = std::make_unique<OutputPlace>(
        OutputPlace{header.loops, ElementCount(tile.box.extent) < ElementCount(header.shape)});
  }
  return record;
}

}  // namespace dumpdiff
