// The files that the harness writes with --save_golden, each a dictionary. inputs.pt has q, k and v in their layouts,
// and the parameters. golden.pt has `out` as BNSD, and `lse`. npu_out.pt and gpu_out.pt have the same in the output's
// layout.
#pragma once

#include "formats/tensor_files/tensor_file.h"
#include "pipeline/sources/attention/case_parameters.h"

namespace dumpdiff {

// `inputs` was opened with its values listed.
Result<CaseParameters> SavedParameters(const TensorFile& inputs);

// Turns q, k or v into BNSD.
Result<Tensor> SavedInputAsBnsd(const std::string& name, Tensor saved, const CaseParameters& parameters);

}  // namespace dumpdiff
