// One row of the results.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/offenders.h"
#include "compare/statistics.h"
#include "compare/symptoms/symptom.h"
#include "formats/core/shape.h"

namespace dumpdiff {

enum class Verdict : uint8_t { kPass, kFail, kSkip, kError };
enum class RowKind : uint8_t { kTile, kMerged, kTensor };
enum class Role : uint8_t { kNone, kOrigin, kInherited, kOverwritten, kBadInput, kUnknown, kReadEarly };
enum class Change : uint8_t { kNone, kNewFailure, kStillFailing, kFixed, kDrifted, kAdded };

std::string_view NameOf(Change change);
std::string_view NameOf(Verdict verdict);
std::string_view NameOf(RowKind kind);
std::string_view NameOf(Role role);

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

struct Row {
  size_t item = 0;  // of its source
  std::optional<int64_t> device;
  std::string name;
  RowKind kind = RowKind::kTensor;
  Verdict verdict = Verdict::kSkip;
  bool informational = false;
  bool concerns_run = false;  // so --only does not hide it
  bool compared = false;      // else only the tested side of `figures` counts
  bool exempt = false;        // a SKIP that leaves nothing unchecked, and so does not lower the coverage
  Role role = Role::kNone;
  std::string reason;      // a SKIP's begins with its kind, up to the first colon
  std::string_view dtype;  // static text
  std::optional<Shape> shape;
  std::string_view rule;  // static text
  std::string rule_entry;
  std::string waived;
  std::optional<double> needed_tolerance;
  std::optional<Figures> figures;
  std::optional<int64_t> uncovered;
  std::optional<TaskLabels> task;
  std::string cause;
  Diagnosis diagnosis;
  std::string key;  // the source gives the part within the run; the engine adds the run and a count for repeats
  Change change = Change::kNone;
  std::string failing_since;
  std::vector<Offender> offenders;  // at flat indices in `shape`
  int64_t first_offender = 0;       // which outlasts the list
  std::optional<Kernel> kernel;

  void Skip(std::string why);
  void Exempt(std::string why);
  // Also drops the figures, which came from damaged data.
  void SetError(std::string why);
  bool IsSuspect() const { return verdict == Verdict::kPass && diagnosis.symptom != Symptom::kNone; }
  bool IsWrong() const { return verdict == Verdict::kFail || IsSuspect(); }
  // Whether it passed with elements over the tolerance.
  bool HasOutliers() const { return verdict == Verdict::kPass && figures && figures->warn > 0; }
};

}  // namespace dumpdiff
