// The accuracy harness's text tensors: a line such as "# shape: 2x3  total: 6", then the values in row-major order.
// Without that line the file is a table, as numpy.savetxt and spreadsheets write it.
// Unless the options name a type, whole numbers are int64, and others keep their digits.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

bool HasTextExtension(std::string_view name);
bool IsText(const FileStart& start);
bool LooksLikeTextTensor(const FileStart& start);
Result<TensorFile> ReadTextTensor(const ReaderInput& input);

// A text of no stated type in a float type; or as it is, if that type cannot hold one of its values.
Tensor RoundedText(const Tensor& decimals, ElementType type);

// "2x3", "2,3", "(2, 3)" or "[2, 3]"; "()" and "" have rank 0.
std::optional<Shape> ParseShapeText(std::string_view text);

}  // namespace dumpdiff
