// Stored elements to numbers and back, in plain scalar code.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "formats/core/element_type.h"

namespace dumpdiff {

// Holds every value of every element type exactly, 64-bit integers included, on x86-64 and on 64-bit Arm.
using Wide = long double;

float Float16Value(uint16_t code);

// The value of each code of a one-byte type.
const std::array<float, 256>& ByteValues(ElementType type);

// Exact but for 64-bit integers beyond 2^53.
double DecodeElement(ElementType type, const std::byte* element);
Wide DecodeExactly(ElementType type, const std::byte* element);

// Decodes `count` adjacent elements.
void DecodeElements(ElementType type, const std::byte* elements, size_t count, double* values);
void DecodeElements(ElementType type, const std::byte* elements, size_t count, float* values);

// Stores the nearest value of the type. Floats of 16 bits and more round as IEEE 754 does; the rest saturate.
void EncodeElement(ElementType type, double value, std::byte* element);

// `value` after a round trip through the type.
double RoundTo(ElementType type, double value);

}  // namespace dumpdiff
