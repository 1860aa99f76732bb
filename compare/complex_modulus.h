// Complex numbers are tested as NumPy and PyTorch do: |t - g| against atol + rtol * |g|, both being moduli. Counts
// and indices stay those of the parts, and each part that differs in a wrong number is wrong.
#pragma once

#include <complex>

#include "compare/statistics.h"
#include "compare/tolerance.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

using Complex = std::complex<double>;

// The number that has the part with this index.
Complex ComplexAround(const TensorView& view, int64_t flat_index);

inline bool IsNan(Complex number) { return std::isnan(number.real()) || std::isnan(number.imag()); }

// For a finite part that differs.
ElementOutcome TestComplex(const ElementTest& test, Complex golden, Complex tested);

// Replaces what the test made of the single parts.
void RecountByModulus(const TensorView& golden, const TensorView& tested, const ElementTest& test,
                      Statistics& statistics);

}  // namespace dumpdiff
