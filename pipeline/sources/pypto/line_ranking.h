// Orders the source lines of a kernel by how likely each is to be at fault.
//
// A kernel fuses `y = x * 2` on line 10, `z = y + b` on line 11 and `m = max(x)` on line 12. If z is wrong and m is
// right, line 12 cannot be the reason, and comes last. Of the others the nearer one, 11, comes first, unless z is
// scaled: a multiplication explains that better.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compare/symptoms/symptom.h"
#include "pipeline/sources/pypto/call_site.h"

namespace dumpdiff {

class LineRanking {
 public:
  explicit LineRanking(Symptom symptom) : symptom_(symptom) {}

  // Each names an operand of a call. A wrong input points to the lines that read it.
  void AddWrong(const CallSite& site, Operand operand);
  void AddRightOutput(const CallSite& site, Operand operand);

  // One faulty line that was unrolled into several kernels is likelier than a fault in each. So among the rankings of
  // one symptom, a line moves up by the number of those that suspect it.
  static void FavourSharedLines(std::vector<LineRanking>& rankings);

  std::vector<std::string> Lines(const Program& program) const;

 private:
  struct Evidence {
    int64_t wrong_operands = 0;  // that the line leads to
    bool leads_to_right_output = false;
    bool explains_symptom = false;
    int64_t distance = INT64_MAX;  // in operations, from the nearest wrong operand
    int64_t kernels = 0;           // that suspect it

    bool IsSuspect() const { return wrong_operands > 0 && !leads_to_right_output; }
  };

  Symptom symptom_;
  std::map<SourceLine, Evidence> lines_;
};

// For a cause's id: "-L13-L14". A line outside `usual_file`, if that is given, also names its file.
std::string LineSuffix(const Program& program, const std::set<SourceLine>& lines, std::optional<uint32_t> usual_file);

}  // namespace dumpdiff
