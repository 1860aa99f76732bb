#pragma once

#include <memory>
#include <string>

#include "formats/io/input_file.h"
#include "formats/pypto/dump_header.h"

namespace dumpdiff {

// An open .tdump file with a sound header. Its payload is not checked yet.
struct DumpFile {
  DumpHeader header;
  std::shared_ptr<const InputFile> file;

  Bytes Payload() const { return file->Content().subspan(header.size); }
};

Result<DumpFile> OpenDump(const Directory& directory, std::string_view name, const IoPolicy& policy = {});
// The same for a file that has been read.
Result<DumpFile> AsDump(std::shared_ptr<const InputFile> file, const Directory& directory, std::string_view name);
Result<DumpHeader> ReadDumpHeader(const Directory& directory, std::string_view name);

// The tile in its declared shape. The error does not name the file.
Result<Tensor> DecodeDump(const DumpFile& dump);

// The part of the tile that lies inside the raw tensor, in the raw tensor's coordinates and in values.
Box BoxInRawTensor(const DumpHeader& header);

// Why tensors of a type without an element type are not compared.
std::string AmbiguousTypeReason(const PyptoType& type);

}  // namespace dumpdiff
