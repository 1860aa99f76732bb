// The header of a .tdump file. It is little-endian, has no magic number, and is followed by the dense payload.
//
//   prefix   G1-G3: u32 size.  G4: u8 version (1), u8 0, u16 size, u32 0, u32 opId
//   fixed    u32 funcId, taskId, callopMagic; i32 coreId, dataType, rawMagic, dims;
//            i64 execStart, execEnd; u64 rootHash, funcHash, timeStamp
//   arrays   u64 shape[n], offset[n], rawShape[n], then u64 tensorAddr
//   loops    from G2: u64 count, then 8 times {char name[64]; i32 exprIdx; i32 value}
//
// The sizes are 200 (G1), 784 (G2), 808 (G3) and 816 (G4). n has changed without any marker, so it is derived from
// the size. Slots past dims and past the loop count hold garbage.
#pragma once

#include <string>

#include "formats/core/bytes.h"
#include "formats/core/result.h"
#include "formats/core/shape.h"
#include "formats/pypto/data_types.h"
#include "formats/pypto/dump_name.h"
#include "formats/pypto/loops.h"

namespace dumpdiff {

inline constexpr size_t kMaxDumpHeaderBytes = 1056;  // G4 with 16 array slots

struct DumpHeader {
  int generation = 4;
  uint32_t size = 0;
  uint32_t op_id = 0;
  uint32_t func_id = 0;
  uint32_t task_id = 0;  // an output's may carry flag bits
  uint32_t callop = 0;
  int32_t core = 0;
  int32_t raw_magic = 0;
  const PyptoType* type = nullptr;
  int64_t exec_start = 0;
  int64_t exec_end = 0;
  uint64_t root_hash = 0;
  uint64_t func_hash = 0;
  uint64_t time_stamp = 0;
  uint64_t address = 0;  // of the raw tensor, not of the tile
  Shape shape;           // as declared: an edge tile overhangs the raw tensor
  Shape offset;
  Shape raw_shape;
  Loops loops;

  // The id that a task's inputs, outputs and profile entry share.
  uint32_t TaskWithoutFlags() const;
};

// `file_name` settles type codes 17 and 18, which changed places while G1 was current.
Result<DumpHeader> DecodeDumpHeader(Bytes file, std::string_view file_name);

// Writes the layout of `header.generation`; `header.size` is ignored.
std::string EncodeDumpHeader(const DumpHeader& header);
std::string DumpFileName(const DumpHeader& header, int64_t seq, Operand operand);

}  // namespace dumpdiff
