#include "formats/pypto/dump_file.h"

#include <utility>

namespace dumpdiff {

Result<DumpFile> OpenDump(const Directory& directory, std::string_view name, const IoPolicy& policy) {
  Result<std::shared_ptr<const InputFile>> file = InputFile::Open(directory, name, policy);
  return file ? AsDump(std::move(*file), directory, name) : Forward(file);
}

Result<DumpFile> AsDump(std::shared_ptr<const InputFile> file, const Directory& directory, std::string_view name) {
  Result<DumpHeader> header = DecodeDumpHeader(file->Content(), name);
  if (!header) return Forward(directory.PathOf(name), header);
  return DumpFile{std::move(*header), std::move(file)};
}

Result<DumpHeader> ReadDumpHeader(const Directory& directory, std::string_view name) {
  const Result<std::string> start = ReadFileStart(directory, name, kMaxDumpHeaderBytes);
  if (!start) return Forward(start);
  Result<DumpHeader> header = DecodeDumpHeader(AsBytes(*start), name);
  if (!header) return Forward(directory.PathOf(name), header);
  return header;
}

Result<Tensor> DecodeDump(const DumpFile& dump) {
  if (!dump.header.type->element) return Fail("unsupported type: {}", AmbiguousTypeReason(*dump.header.type));
  return DecodePyptoTensor(dump.file, dump.Payload(), *dump.header.type, dump.header.shape);
}

Box BoxInRawTensor(const DumpHeader& header) {
  Box box = Intersection({header.offset, header.shape}, Box::Whole(header.raw_shape));
  return {InValues(*header.type, std::move(box.offset)), InValues(*header.type, std::move(box.extent))};
}

std::string AmbiguousTypeReason(const PyptoType& type) {
  return fmt::format("the stored bytes of the 4-bit type {} are ambiguous", type.name);
}

}  // namespace dumpdiff
