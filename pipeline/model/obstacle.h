// Why a side of a pair has no tensor to compare.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dumpdiff {

enum class ObstacleKind : uint8_t {
  kDamaged,      // an ERROR
  kMissing,      // a FAIL, which a waiver can cover
  kNotProduced,  // a FAIL: what was to compute the tensor did not
  // The others make a SKIP. The docs of each command explain their names.
  kNoGoldens,
  kNoGolden,
  kNoWholeGolden,
  kGoldenFileNotFound,
  kInterpreterGaveUp,
  kOtherCompilation,
  kAmbiguous,
  kAtomicOutput,
  kUpdatedInPlace,
  kUsedInPlace,
  kUntouched,
  kPartialNz,
  kUnsupportedType,
  kEmptyValidShape,
  kEmptyDump,
  kRanksDiffer,
  kShapesDiffer,
  kNoValues,
  kHalfWritten,
  kNoCounterpart,
  kNoFile,
  kNoDumps,
  kLostAndWaived,
  kNoLse,
  kRoutedElsewhere,
  kUninitialised,
};

// What a SKIP's reason begins with, and skips are counted by.
std::string_view NameOf(ObstacleKind kind);

struct Obstacle {
  ObstacleKind kind = ObstacleKind::kMissing;
  std::string words;
  bool exempt = false;  // nothing is left unchecked, so the coverage does not fall

  // The name of its kind, and its words.
  std::string Reason() const;
};

inline Obstacle OnlyTested() { return {ObstacleKind::kNoGolden, "only the tested side has this tensor"}; }

}  // namespace dumpdiff
