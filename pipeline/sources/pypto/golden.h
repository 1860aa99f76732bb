#pragma once

#include <span>
#include <string_view>

#include "formats/pypto/data_types.h"

namespace dumpdiff {

// How a row of the index leads to a dump.
enum class GoldenTie : uint8_t {
  kPlaced,       // it names the call and the caller's raw tensor
  kLoose,        // it names only the call, and may concern a tensor inside the kernel
  kEarlierPass,  // it is from before calls existed, and stands in for rows that the interpreter left out
};

// What its file holds.
enum class GoldenForm : uint8_t {
  kTile,
  kPartOfWhole,  // a tensor of the shape `whole`, in which the tile lies at `offset`
  kTransposed,   // the same, but `shape` is the tile's before two of its axes were swapped
  kReshaped,     // all of an operand that is reshaped in place
  kUpdated,      // a tensor that several tasks update in place, in an order that is not the device's
  kNothing,      // no values of the operand, which the operation uses in place
};

// A golden file and the index row that names it. Its views point into the catalog.
struct Golden {
  int64_t number = 0;
  size_t position = 0;  // of the row in the index
  std::string_view file;
  std::string_view symbol;
  std::string_view opcode;          // for a copy out, of the operation whose result is copied
  std::span<const int64_t> shape;   // the valid shape
  std::span<const int64_t> offset;  // of an operand, in the caller's raw tensor
  std::span<const int64_t> whole;   // of the tensor that the operand lies in; empty for a placed tile
  const PyptoType* type = nullptr;  // null if the index names an unknown one
  uint64_t func_hash = 0;
  uint32_t callop = 0;
  int32_t raw_magic = 0;  // of a loose one: that in the leaf's first call
  int32_t op_magic = 0;
  int32_t path = 0;    // the magic of the tile graph
  uint32_t loops = 0;  // see GoldenCatalog::LoopSets
  uint16_t phase = 0;
  GoldenTie tie = GoldenTie::kPlaced;
  GoldenForm form = GoldenForm::kTile;
  bool is_output = false;
  bool from_outside = false;  // whether a loose input is known to read an operand
  bool atomic = false;
  bool nz = false;

  Shape ValidShape() const { return {shape.begin(), shape.end()}; }
  bool IsInWholeFile() const { return form == GoldenForm::kPartOfWhole || form == GoldenForm::kTransposed; }
  Shape FileShape() const { return IsInWholeFile() ? Shape(whole.begin(), whole.end()) : ValidShape(); }
  // Whether a dump shows what several tasks have made of the tensor so far.
  bool IsRunning() const { return atomic || form == GoldenForm::kUpdated; }
  // The interpreter writes no file for such a tensor.
  bool IsEmpty() const;
};

}  // namespace dumpdiff
