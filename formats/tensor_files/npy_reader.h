// NumPy's .npy: "\x93NUMPY", two version bytes, the header's length (u16 in version 1, else u32), the header, the data.
// The header is a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

inline constexpr size_t kMaxNpyHeaderBytes = size_t{1} << 20;

bool LooksLikeNpy(const FileStart& start);
Result<TensorFile> ReadNpy(const ReaderInput& input);

// For the members of an .npz. The note needs only the start of the file.
Result<Tensor> DecodeNpy(const Payload& file, std::optional<ElementType> dtype);
std::string NpyNote(Bytes start, std::optional<ElementType> dtype);

// Whether the file that starts so holds strings or dates.
bool HoldsNpyLabels(Bytes start);

// What NumPy records of an array, in a header or in a pickle.
struct NpyArray {
  std::string descr;
  bool fortran_order = false;
  Shape shape;

  bool HoldsLabels() const;
};

Result<Tensor> DecodeNpyArray(const NpyArray& array, const Payload& data, std::optional<ElementType> dtype);

// "f4"; empty for a type that NumPy lacks.
std::string_view NpyCodeOf(ElementType type);

}  // namespace dumpdiff
