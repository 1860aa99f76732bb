#include "pipeline/engine/causes.h"

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

Symptom CauseSymptomOf(const Row& row) {
  return row.diagnosis.symptom == Symptom::kNone ? Symptom::kUnknown : row.diagnosis.symptom;
}

void MakeExample(const Row& row, Cause& cause) {
  cause.device = row.device ? std::to_string(*row.device) : "";
  cause.first = Printable(row.name);
  cause.place.clear();
  if (const std::optional<TaskLabels>& task = row.task) {
    cause.place = Printable(fmt::format("{} at {}, {}{}core {}", task->operand, ShapeText(task->offset), task->loops,
                                        task->loops.empty() ? "" : ", ", task->core));
  }
  cause.detail =
      row.HasOutliers() && !row.IsSuspect()
          ? fmt::format("passes with {} elements over the tolerance, but spoils its readers", row.figures->warn)
          : Printable(row.diagnosis.detail);
}

std::string SymptomTextOf(const Cause& cause) {
  return cause.symptom == NameOf(Symptom::kUnknown) ? "unknown symptom" : cause.symptom;
}

std::string OpcodeTextOf(const Cause& cause) { return cause.opcode.empty() ? "" : " (" + cause.opcode + ")"; }

// Empty if the cause does not begin at an input.
std::string InputFaultText(const Cause& cause, std::string_view reader) {
  if (cause.role == NameOf(Role::kOverwritten)) return fmt::format("memory overwritten before {} read it", reader);
  if (cause.role == NameOf(Role::kReadEarly)) return fmt::format("{} read an input before it was written", reader);
  if (cause.role == NameOf(Role::kBadInput)) return fmt::format("bad input to {}", reader);
  return cause.role == NameOf(Role::kUnknown) ? fmt::format("input of unknown origin to {}", reader) : "";
}

}  // namespace

std::string CauseIdOf(const Row& row) {
  std::string id(NameOf(CauseSymptomOf(row)));
  if (row.kernel) id += fmt::format("-{}", row.kernel->func_hash);
  if (row.role != Role::kNone && row.role != Role::kOrigin) id += fmt::format("-{}", NameOf(row.role));
  return id;
}

Cause CauseAt(const Row& row) {
  Cause cause{.id = CauseIdOf(row),
              .func_hash = row.kernel ? std::to_string(row.kernel->func_hash) : "",
              .opcode = row.kernel ? Printable(row.kernel->opcode) : "",
              .role = std::string(NameOf(row.role)),
              .symptom = std::string(NameOf(CauseSymptomOf(row)))};
  MakeExample(row, cause);
  return cause;
}

std::string FaultTextOf(const Cause& cause) {
  std::string symptom = SymptomTextOf(cause);
  if (cause.func_hash.empty()) return symptom + OpcodeTextOf(cause);
  const std::string kernel = "kernel " + cause.func_hash + OpcodeTextOf(cause);
  const std::string input_fault = InputFaultText(cause, kernel);
  return input_fault.empty() ? fmt::format("{} in {}", symptom, kernel) : fmt::format("{}: {}", input_fault, symptom);
}

std::string HeadlineOf(const Cause& cause) {
  if (cause.source.empty()) return FaultTextOf(cause);
  const std::string input_fault = InputFaultText(cause, "this line");
  // What such an input holds says nothing about the fault.
  if (cause.role == NameOf(Role::kReadEarly)) return fmt::format("{}: {}", cause.source.front(), input_fault);
  return fmt::format("{}: {}{}{}{}{}", cause.source.front(), input_fault, input_fault.empty() ? "" : ": ",
                     SymptomTextOf(cause), OpcodeTextOf(cause),
                     cause.source.size() > 1 ? fmt::format(", the likeliest of {} lines", cause.source.size()) : "");
}

CauseBook::CauseBook(std::vector<Cause>& causes) : causes_(causes), examples_(causes.size()) {
  for (size_t number = 0; number < causes.size(); ++number) numbers_.emplace(causes[number].id, number);
}

void CauseBook::Enter(Row& row) {
  if (row.informational) return;
  if (row.cause.empty() && row.diagnosis.symptom == Symptom::kNone) return;
  if (row.cause.empty()) row.cause = CauseIdOf(row);
  const auto [entry, added] = numbers_.try_emplace(row.cause, causes_.size());
  if (added) {
    causes_.push_back(CauseAt(row));
    examples_.emplace_back();
  }
  Cause& cause = causes_[entry->second];
  const bool inherited = row.role == Role::kInherited;
  ++(inherited ? cause.inherited : cause.origins);
  cause.failing += row.verdict == Verdict::kFail ? 1 : 0;
  cause.waived += row.waived.empty() ? 0 : 1;
  cause.new_failures += row.change == Change::kNewFailure ? 1 : 0;
  // --only may have left the source's example out.
  const Row*& example = examples_[entry->second];
  const bool is_named = !inherited && cause.first == Printable(row.name) &&
                        cause.device == (row.device ? std::to_string(*row.device) : "");
  if (example == nullptr || is_named || (!inherited && cause.origins == 1)) example = &row;
}

std::vector<const Row*> CauseBook::Close() {
  for (size_t number = 0; number < causes_.size(); ++number) {
    const Row* example = examples_[number];
    if (example == nullptr || causes_[number].first == Printable(example->name)) continue;
    MakeExample(*example, causes_[number]);
    causes_[number].map = {};
  }
  std::erase_if(causes_, [](const Cause& cause) { return cause.origins + cause.inherited == 0; });
  std::erase(examples_, nullptr);
  return std::move(examples_);
}

}  // namespace dumpdiff
