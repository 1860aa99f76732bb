// CANN's blocked layouts. They are undone, so that their padding, which holds anything, is never compared.
#pragma once

#include "formats/core/tensor_view.h"
#include "formats/tensor_files/cann_header.h"

namespace dumpdiff {

// A tensor in any other layout is returned as it is.
Result<Tensor> InLogicalLayout(Tensor stored, const CannOperand& operand);

// What that does; empty for a plain layout.
std::string LayoutNote(const CannOperand& operand);

}  // namespace dumpdiff
