// Programs that were linked before CompareResult had `where` keep room only for the members before it.
#include "dumpdiff/dumpdiff.h"

namespace dumpdiff {

struct ResultWithoutWhere {
  bool passed;
  std::string reason, symptom, symptom_detail;
  int64_t total, warn, fail, nonfinite;
  std::optional<double> max_abs, mae, mre, rmse, cosine, needed_tolerance;
  std::vector<WrongElement> worst;
  std::string message;
};

[[gnu::visibility("default")]] ResultWithoutWhere CompareWithoutWhere(
    const Buffer& golden, const Buffer& tested,
    const CompareOptions& options) asm("_ZN8dumpdiff2v17CompareERKNS0_6BufferES3_RKNS0_14CompareOptionsE");

ResultWithoutWhere CompareWithoutWhere(const Buffer& golden, const Buffer& tested, const CompareOptions& options) {
  const CompareResult r = Compare(golden, tested, options);
  return {r.passed, r.reason, r.symptom, r.symptom_detail,   r.total, r.warn,   r.fail, r.nonfinite, r.max_abs, r.mae,
          r.mre,    r.rmse,   r.cosine,  r.needed_tolerance, r.worst, r.message};
}

}  // namespace dumpdiff
