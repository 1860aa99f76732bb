#include "pipeline/model/obstacle.h"

#include <array>
#include <utility>

namespace dumpdiff {

std::string_view NameOf(ObstacleKind kind) {
  using enum ObstacleKind;
  constexpr auto kNames = std::to_array<std::pair<ObstacleKind, std::string_view>>({
      {kMissing, "missing"},
      {kNoGoldens, "no goldens"},
      {kNoGolden, "no golden"},
      {kNoWholeGolden, "no golden"},
      {kGoldenFileNotFound, "golden file not found"},
      {kInterpreterGaveUp, "interpreter gave up"},
      {kOtherCompilation, "goldens of another compilation"},
      {kAmbiguous, "ambiguous"},
      {kAtomicOutput, "atomic output"},
      {kUpdatedInPlace, "updated in place"},
      {kUsedInPlace, "used in place"},
      {kUntouched, "untouched operand"},
      {kPartialNz, "partial NZ dump"},
      {kUnsupportedType, "unsupported type"},
      {kEmptyValidShape, "empty valid shape"},
      {kEmptyDump, "empty dump"},
      {kRanksDiffer, "ranks differ"},
      {kShapesDiffer, "shapes differ"},
      {kNoValues, "no values"},
      {kHalfWritten, "half written"},
      {kNoCounterpart, "no counterpart"},
      {kNoFile, "no file"},
      {kNoDumps, "no dumps"},
      {kLostAndWaived, "lost and waived"},
      {kNoLse, "no npu_lse"},
      {kRoutedElsewhere, "routed elsewhere"},
      {kUninitialised, "uninitialised"},
  });
  for (const auto& [named, name] : kNames) {
    if (named == kind) return name;
  }
  return "";
}

std::string Obstacle::Reason() const {
  const std::string name(NameOf(kind));
  return name.empty() || words.empty() ? name + words : name + ": " + words;
}

}  // namespace dumpdiff
