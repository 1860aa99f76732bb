// PyPTO's element types, as its headers, index cells and file names spell them.
#pragma once

#include <optional>
#include <string_view>

#include "formats/core/tensor_view.h"

namespace dumpdiff {

struct PyptoType {
  int code;
  std::string_view name;               // in the index
  std::string_view token;              // in a dump's file name
  std::optional<ElementType> element;  // none where the stored bytes are ambiguous
  bool packed = false;                 // two values a byte, low nibble first; the last extent counts bytes

  size_t StoredBytes() const { return element ? BytesOf(*element) : 1; }
  // Our name where we decode the type, else PyPTO's.
  std::string_view Label() const { return element ? NameOf(*element) : name; }
};

// Null if there is no such type.
const PyptoType* PyptoTypeByCode(int code);
const PyptoType* PyptoTypeByName(std::string_view name);
const PyptoType* PyptoTypeOf(ElementType element);

// Extents or offsets in values rather than in stored elements.
Shape InValues(const PyptoType& type, Shape stored);
// Nothing if the shape is past the limits, as it is stored or in values.
std::optional<int64_t> CheckedStoredCount(const PyptoType& type, const Shape& stored);

// The tensor that `payload`, a part of `storage`, holds. The type must have an element type. Fails on a wrong size.
Result<Tensor> DecodePyptoTensor(std::shared_ptr<const Storage> storage, Bytes payload, const PyptoType& type,
                                 const Shape& shape);

}  // namespace dumpdiff
