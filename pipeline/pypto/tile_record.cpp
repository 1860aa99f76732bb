#include "pipeline/pypto/tile_record.h"

#include <cmath>

namespace dumpdiff {
namespace {

uint64_t LayoutHashOf(const DumpHeader& header) {
  uint64_t hash = header.type->code + 1;
  for (const int64_t extent : header.raw_shape) hash = hash * 0x9E3779B97F4A7C15 + extent;
  return hash;
}

TileState StateOf(const Row& row) {
  if (!row.compared) return TileState::kNotCompared;
  if (row.diagnosis.symptom != Symptom::kNone) return TileState::kWrong;
  if (row.figures->warn > 0) return TileState::kOutliers;
  return row.figures->max_abs > 0 ? TileState::kRight : TileState::kIdentical;
}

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

}  // namespace

bool Fingerprint::DiffersFrom(const Fingerprint& other) const {
  if (finite < 0 || other.finite < 0) return false;
  const float slack = 1e-5F * std::max(abs_sum, other.abs_sum);
  return finite != other.finite || min != other.min || max != other.max || std::abs(sum - other.sum) > slack ||
         std::abs(abs_sum - other.abs_sum) > slack;
}

TileRecord RecordOf(const LoadedTile& tile, bool is_output, const Row& row) {
  const DumpHeader& header = tile.dump->header;
  TileRecord record{.box = tile.box,
                    .time_stamp = header.time_stamp,
                    .golden = tile.match.golden,
                    .address = header.address,
                    .layout = LayoutHashOf(header),
                    .root_hash = header.root_hash,
                    .func_hash = header.func_hash,
                    .task = header.TaskWithoutFlags(),
                    .core = header.core,
                    .raw_magic = header.raw_magic,
                    .state = StateOf(row),
                    .symptom = row.diagnosis.symptom,
                    .execution = row.task->execution.value_or(Ticks{})};
  if (row.figures) {
    const SideTotals& values = row.figures->tested;
    record.fingerprint.finite = values.finite;
    if (values.finite > 0) {
      record.fingerprint = {static_cast<float>(values.min), static_cast<float>(values.max),
                            static_cast<float>(values.sum), static_cast<float>(values.abs_sum), values.finite};
    }
  }
  if (record.state >= TileState::kRight) record.errors = ErrorsOf(row);
  if (is_output) {
    record.output =
        std::make_unique<OutputPlace>(OutputPlace{InValues(*header.type, header.raw_shape), header.loops,
                                                  ElementCount(tile.box.extent) < ElementCount(header.shape)});
  }
  return record;
}

}  // namespace dumpdiff
