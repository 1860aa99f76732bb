// The phrases that the terminal, the page and junit.xml share.
#pragma once

#include <string>
#include <vector>

#include "pipeline/model/outcome.h"

namespace dumpdiff {

// "1 cause", "2 causes"
std::string Counted(int64_t count, std::string_view noun);

// `name`, after that of its run where that says something.
std::string QualifiedName(const RunSummary& run, const std::string& name);

// "0.0123"; "not finite" if a value is that on one side only; empty if nothing was measured.
std::string LargestErrorText(const Row& row);

// The rules that judged a row, or else the one that was asked for.
std::vector<std::string> RulesUsed(const Outcome& outcome);

// What a status rests on besides the tensors: rows left out, old failures, waivers.
std::vector<std::string> Provisos(const Outcome& outcome);

std::string_view StatusWord(const ExitStatus& status);
std::string CountsText(const Counts& counts);
std::string CauseCountsText(const Cause& cause, bool has_baseline);
std::string ChangeCountsText(const Changes& changes);

// Lines on new failures without a cause, drifts, vanished rows and kernel times: at most `limit` of each sort.
std::vector<std::string> ChangeDetails(const Outcome& outcome, size_t limit);

// "scaled in kernel 1558392017 (A_MUL_B)"
std::string FaultTextOf(const Cause& cause);
// "matmul.py:12: scaled (A_MUL_B)"; without a source line, the same as FaultTextOf.
std::string HeadlineOf(const Cause& cause);

// "kernel 1558392017; less likely softmax.py:40, softmax.py:39". Empty for a cause without source lines.
std::string KernelText(const Cause& cause);

// The lines of a waiver for two weeks; none unless the cause is new or worse, and not yet waived.
std::vector<std::string> WaiverToPaste(const Cause& cause);

// The causes of new or worse failures, and then the others. Unrolling makes several kernels of one source line, so
// causes whose likeliest line is the same share a group.
std::vector<std::vector<const Cause*>> NewsFirstByLine(const std::vector<Cause>& causes);

}  // namespace dumpdiff
