// The header of a CANN operator dump: the protobuf message DumpData, or JSON with the same field names.
//
//   DumpData   1 version, 2 dump_time, 3 output*, 4 input*, 6 op_name
//   output     1 data_type, 2 format, 3 shape, 4 original_op, 6 size, 7 original_shape
//   input      1 data_type, 2 format, 3 shape, 5 size, 6 original_shape
//   original_op  4 format
//   shape      1 dim*, packed or not
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/core/bytes.h"
#include "formats/core/result.h"
#include "formats/core/shape.h"

namespace dumpdiff {

struct CannOperand {
  uint64_t data_type = 0;
  uint64_t format = 0;
  uint64_t size = 0;
  Shape shape;
  Shape original_shape;
  std::optional<uint64_t> original_format;
};

struct CannHeader {
  std::string version;
  std::string op_name;
  uint64_t dump_time = 0;
  std::vector<CannOperand> inputs;
  std::vector<CannOperand> outputs;
};

Result<CannHeader> ParseCannHeader(Bytes header);

}  // namespace dumpdiff
