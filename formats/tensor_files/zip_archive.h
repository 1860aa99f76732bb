// The table of a ZIP archive, read from its central directory, with ZIP64. libzip and minizip do not say where a
// stored member lies, and that is what lets a tensor be mapped instead of copied. Names never reach the file system.
#pragma once

#include <string_view>
#include <vector>

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

inline constexpr uint64_t kMaxInflatedBytes = uint64_t{64} << 30;

struct ZipMember {
  std::string_view name;  // points into the archive
  uint16_t flags = 0;
  uint16_t method = 0;
  uint32_t crc = 0;
  uint64_t stored_size = 0;
  uint64_t size = 0;
  uint64_t header_offset = 0;
};

bool LooksLikeZip(const FileStart& start);

struct ZipArchive {
  Bytes bytes;                     // from where its offsets count
  std::vector<ZipMember> members;  // in the order of the directory, without folders
};

// The archives that follow each other in a file; usually one.
Result<std::vector<ZipArchive>> ListZipArchives(const Payload& file);

// In place if the member is stored. A deflated one is checked against its stated size and checksum.
Result<Payload> OpenZipMember(const Payload& archive, const ZipMember& member);

// At most `limit` bytes; fewer if the member is damaged.
std::string ZipMemberStart(Bytes archive, const ZipMember& member, size_t limit);

}  // namespace dumpdiff
