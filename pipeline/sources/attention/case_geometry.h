// What a case's parameters mean for its tensors: their shapes, their sequences and the mask.
#pragma once

#include <vector>

#include "pipeline/sources/attention/case_parameters.h"

namespace dumpdiff {

// No tensor that is computed or generated has more elements.
inline constexpr int64_t kMostCaseElements = int64_t{1} << 32;

Status CheckCaseSize(const Shape& shape);

// As BNSD.
struct CaseShapes {
  Shape q;
  Shape k;
  Shape v;

  Shape Out() const { return {q[0], q[1], q[2], v[3]}; }
};

// From the parameters alone, with the harness's defaults.
Result<CaseShapes> StatedShapes(const CaseParameters& parameters);

// The batches of a query or output tensor of the shape `bnsd`.
Result<std::vector<Sequence>> QuerySequences(const CaseParameters& parameters, const Shape& bnsd);

// Checks the three inputs against each other and against the parameters.
Result<AttentionProblem> MakeProblem(const CaseParameters& parameters, const TensorView& q, const TensorView& k,
                                     const TensorView& v);

}  // namespace dumpdiff
