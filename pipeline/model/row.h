// One row of the results. Each of its four parts has one writer.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/offenders.h"
#include "compare/statistics.h"
#include "compare/symptoms/symptom.h"
#include "compare/three_way/three_way.h"
#include "pipeline/model/obstacle.h"

namespace dumpdiff {

enum class Verdict : uint8_t { kPass, kFail, kSkip, kError };
enum class RowKind : uint8_t { kTile, kMerged, kTensor };
enum class Role : uint8_t { kNone, kOrigin, kInherited, kOverwritten, kBadInput, kUnknown, kReadEarly };
enum class Change : uint8_t { kNone, kNewFailure, kStillFailing, kFixed, kDrifted, kAdded, kWorse, kFlaky };

std::string_view NameOf(Change change);
std::string_view NameOf(Verdict verdict);
std::string_view NameOf(RowKind kind);
std::string_view NameOf(Role role);
// kUnknown for a name that a later version brings.
Role RoleNamed(std::string_view name);

struct Ticks {
  int64_t start = 0;
  int64_t end = 0;

  // 0 for times that make no sense.
  int64_t Length() const { return start >= 0 && end > start ? end - start : 0; }
};

// The code that read or wrote a tensor.
struct Kernel {
  uint64_t func_hash = 0;
  std::string opcode;  // of the operation that made the tensor
};

// Where on the device a tile was read or written.
struct TaskLabels {
  uint32_t callop = 0;
  uint32_t task = 0;
  int64_t seq = 0;
  int32_t core = 0;
  uint64_t func_hash = 0;
  std::string operand;
  Shape offset;
  std::string loops;
  std::optional<Ticks> execution;
};

// Written by the source.
struct Labels {
  std::optional<int64_t> device;
  std::string name;
  RowKind kind = RowKind::kTensor;
  bool informational = false;
  bool hidden = false;        // it is never shown
  bool concerns_run = false;  // rather than a tensor, so it has no history
  std::optional<TaskLabels> task;
  std::optional<Kernel> kernel;
  std::string key;  // the same every night; see RunKeys
};

struct Waiver;

// Written by the judge.
struct Judgement {
  Verdict verdict = Verdict::kSkip;
  bool compared = false;                            // else only the tested side of `figures` counts
  ObstacleKind obstacle = ObstacleKind::kNoGolden;  // of a SKIP, as is `exempt`
  bool exempt = false;
  bool weak = false;  // it passes, and so would a constant
  std::string reason;
  std::string_view dtype;  // static text
  std::optional<Shape> shape;
  std::string_view rule;  // static text
  std::string rule_entry;
  std::string waived;                  // the reason
  std::string_view owner;              // of that waiver
  std::vector<const Waiver*> waivers;  // that choose this tensor, whatever its cause; only if it is wrong
  std::optional<double> needed_tolerance;
  std::optional<Figures> figures;
  std::optional<int64_t> uncovered;
  Diagnosis diagnosis;
  std::vector<Offender> offenders;  // at flat indices in `shape`; dropped once they are written
  int64_t first_offender = 0;
  std::shared_ptr<const ThreeWayResult> three_way;

  // Executions that differ by rounding alone pass with the symptom `noise`, which does not count.
  bool HasSymptom() const {
    return diagnosis.symptom != Symptom::kNone && (verdict != Verdict::kPass || diagnosis.symptom != Symptom::kNoise);
  }
  bool IsSuspect() const { return verdict == Verdict::kPass && HasSymptom(); }
  std::string WhereText() const { return shape ? IndexText(diagnosis.where, *shape) : ""; }
  bool IsWrong() const { return verdict == Verdict::kFail || IsSuspect(); }
  // Whether it passed with elements over the tolerance.
  bool HasOutliers() const { return verdict == Verdict::kPass && figures && figures->warn > 0; }
};

// Written by the tracer.
struct Blame {
  Role role = Role::kNone;
  std::string cause;  // its id
};

// Earlier nights, a bit each, with last night's lowest.
struct NightStrip {
  uint32_t compared = 0;
  uint32_t failed = 0;

  void Add(NightStrip other) { *this = {compared | other.compared, failed | other.failed}; }
};

// Written by the history.
struct RowChange {
  Change change = Change::kNone;
  bool newly_failing = false;  // a failure without a waiver that is new or worse, or has no baseline
  float failing_share = 0;     // of the nights on which a flaky row was compared
  std::string failing_since;
  NightStrip nights;
};

struct Row : Labels, Judgement, Blame, RowChange {
  size_t item = 0;                       // of its source
  std::optional<uint32_t> foreign_item;  // the one whose values it holds
};

inline std::string DeviceText(std::optional<int64_t> device) { return device ? std::to_string(*device) : ""; }

}  // namespace dumpdiff
