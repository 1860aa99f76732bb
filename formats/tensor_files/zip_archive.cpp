#include "formats/tensor_files/zip_archive.h"

#include <zlib.h>

#include <algorithm>

#include "formats/tensor_files/appended_saves.h"
#include "formats/tensor_files/decoded_bytes.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kZipLocalHeader = "PK\3\4";
constexpr std::string_view kZipDirectoryEntry = "PK\1\2";
constexpr std::string_view kZipEnd = "PK\5\6";
constexpr std::string_view kZip64End = "PK\6\6";
constexpr std::string_view kZip64Locator = "PK\6\7";
constexpr size_t kZipEndBytes = 22;
constexpr uint16_t kZipStored = 0;
constexpr uint16_t kZipDeflated = 8;
constexpr uint64_t kBestDeflateRatio = 1032;

// Null unless `size` bytes that begin with `signature` lie at `offset`.
const std::byte* ZipRecordAt(Bytes archive, uint64_t offset, size_t size, std::string_view signature) {
  if (offset > archive.size() || size > archive.size() - offset) return nullptr;
  return AsText(archive.subspan(offset)).starts_with(signature) ? archive.data() + offset : nullptr;
}

struct ZipEnd {
  Bytes archive;
  Bytes directory;
};

// The last archive starts at its end record, less the size and the offset of its directory.
Result<ZipEnd> FindLastZipEnd(Bytes file) {
  constexpr size_t kLocatorBytes = 20;
  constexpr size_t kWideEndBytes = 56;
  const size_t tail = file.size() - std::min<size_t>(file.size(), kZipEndBytes + 0xFFFF);
  const size_t found = AsText(file.subspan(tail)).rfind(kZipEnd, file.size() - tail - kZipEndBytes);
  const std::byte* end =
      found == std::string_view::npos ? nullptr : ZipRecordAt(file, tail + found, kZipEndBytes, kZipEnd);
  if (end == nullptr) return Fail("truncated or not a ZIP archive: it has no directory at its end");
  size_t place = tail + found;
  if (!IsPadding(file.subspan(std::min(place + kZipEndBytes + LoadAt<uint16_t>(end + 20), file.size()))))
    return Fail("truncated or damaged: other data follows its last whole ZIP archive");
  uint64_t size = LoadAt<uint32_t>(end + 12);
  uint64_t offset = LoadAt<uint32_t>(end + 16);
  if (ZipRecordAt(file, place - kLocatorBytes, kLocatorBytes, kZip64Locator) != nullptr) {
    place -= kLocatorBytes + kWideEndBytes;
    const std::byte* wide = ZipRecordAt(file, place, kWideEndBytes, kZip64End);
    if (wide == nullptr) return Fail("the offset of its ZIP64 directory lies outside the file or is wrong");
    size = LoadAt<uint64_t>(wide + 40);
    offset = LoadAt<uint64_t>(wide + 48);
  }
  if (size > place || offset > place - size) return Fail("its ZIP directory lies outside the file");
  return ZipEnd{file.subspan(place - size - offset), file.subspan(place - size, size)};
}

// The ZIP64 field holds, in this order, the values whose 32 bits are all ones.
void WidenZipMember(Bytes extra, ZipMember& member) {
  while (extra.size() >= 4) {
    Bytes field = extra.subspan(4, std::min<size_t>(LoadAt<uint16_t>(&extra[2]), extra.size() - 4));
    const bool is_zip64 = LoadAt<uint16_t>(extra.data()) == 1;
    extra = extra.subspan(4 + field.size());
    for (uint64_t* value : {&member.size, &member.stored_size, &member.header_offset}) {
      if (!is_zip64 || *value != 0xFFFFFFFF || field.size() < 8) continue;
      *value = LoadAt<uint64_t>(field.data());
      field = field.subspan(8);
    }
  }
}

Result<std::vector<ZipMember>> ListZipMembers(Bytes directory) {
  constexpr size_t kFixed = 46;
  std::vector<ZipMember> members;
  for (Bytes rest = directory; !rest.empty();) {
    const std::byte* entry = ZipRecordAt(rest, 0, kFixed, kZipDirectoryEntry);
    if (entry == nullptr) return Fail("its ZIP directory is damaged");
    const size_t name_size = LoadAt<uint16_t>(entry + 28);
    const size_t extra_size = LoadAt<uint16_t>(entry + 30);
    const size_t size = kFixed + name_size + extra_size + LoadAt<uint16_t>(entry + 32);
    if (size > rest.size()) return Fail("its ZIP directory is damaged");
    if (members.size() == kMaxTensorsInFile) return Fail("it has more than {} members", kMaxTensorsInFile);
    ZipMember member{AsText(rest.subspan(kFixed, name_size)),
                     LoadAt<uint16_t>(entry + 8),
                     LoadAt<uint16_t>(entry + 10),
                     LoadAt<uint32_t>(entry + 16),
                     LoadAt<uint32_t>(entry + 20),
                     LoadAt<uint32_t>(entry + 24),
                     LoadAt<uint32_t>(entry + 42)};
    WidenZipMember(rest.subspan(kFixed + name_size, extra_size), member);
    if (!member.name.ends_with('/')) members.push_back(member);
    rest = rest.subspan(size);
  }
  return members;
}

Result<Bytes> StoredBytesOf(Bytes archive, const ZipMember& member) {
  if ((member.flags & 1) != 0) return Fail("it is encrypted");
  if (member.method != kZipStored && member.method != kZipDeflated) {
    return Fail("unsupported ZIP compression method {}; only stored and deflated members are read", member.method);
  }
  const std::byte* header = ZipRecordAt(archive, member.header_offset, 30, kZipLocalHeader);
  if (header == nullptr) return Fail("its offset {} lies outside the file or is wrong", member.header_offset);
  const uint64_t offset = member.header_offset + 30 + LoadAt<uint16_t>(header + 26) + LoadAt<uint16_t>(header + 28);
  if (ZipRecordAt(archive, offset, member.stored_size, "") == nullptr) {
    return Fail("its {} bytes at offset {} lie outside the file", member.stored_size, offset);
  }
  return archive.subspan(offset, member.stored_size);
}

class Inflater {
 public:
  Inflater(Bytes deflated, const Storage* storage) : rest_(deflated), storage_(storage) {
    state_ = inflateInit2(&stream_, -MAX_WBITS);
  }
  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  // Returns how much it filled, which is less at the end of the data and at damage.
  size_t Fill(std::span<std::byte> window) {
    stream_.next_out = reinterpret_cast<Bytef*>(window.data());
    stream_.avail_out = window.size();
    while (state_ == Z_OK && stream_.avail_out > 0) {
      const Bytes input = rest_.first(std::min<size_t>(rest_.size(), size_t{1} << 20));
      stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream_.avail_in = input.size();
      state_ = inflate(&stream_, Z_NO_FLUSH);
      rest_ = rest_.subspan(input.size() - stream_.avail_in);
      if (storage_ != nullptr) storage_->DoneReading(input.first(input.size() - stream_.avail_in));
    }
    return window.size() - stream_.avail_out;
  }

  bool Ended() const { return state_ == Z_STREAM_END; }

 private:
  z_stream stream_{};
  int state_;
  Bytes rest_;
  const Storage* storage_;
};

Result<Payload> InflateMember(const Payload& deflated, const ZipMember& member) {
  if (member.size > kMaxInflatedBytes || member.size / kBestDeflateRatio > deflated.bytes.size()) {
    return Fail("its stated size of {} bytes is past the limit, or more than {} bytes can inflate to", member.size,
                deflated.bytes.size());
  }
  Inflater inflater(deflated.bytes, deflated.storage.get());
  uLong crc = 0;
  Result<Payload> inflated = DecodeInWindows(member.size, [&](uint64_t, std::span<std::byte> window) -> Status {
    if (inflater.Fill(window) < window.size()) {
      return Fail("{} its stated size of {} bytes",
                  inflater.Ended() ? "it inflates to less than" : "its compressed data is damaged before", member.size);
    }
    crc = crc32(crc, reinterpret_cast<const Bytef*>(window.data()), window.size());
    return {};
  });
  if (!inflated) return inflated;
  std::byte more{};
  if (inflater.Fill({&more, 1}) > 0) return Fail("it inflates past its stated size of {} bytes", member.size);
  if (!inflater.Ended() || crc != member.crc) return Fail("its compressed data is damaged: the checksum differs");
  return inflated;
}

}  // namespace

bool LooksLikeZip(const FileStart& start) {
  return start.text.starts_with(kZipLocalHeader) || start.text.starts_with(kZipEnd);
}

Result<std::vector<ZipArchive>> ListZipArchives(const Payload& file) {
  std::vector<ZipArchive> archives;
  size_t entries = 0;
  for (Bytes rest = file.bytes; !rest.empty();) {
    const Result<ZipEnd> end = FindLastZipEnd(rest);
    Result<std::vector<ZipMember>> members = end ? ListZipMembers(end->directory) : Forward(end);
    if (!members && archives.empty()) return Forward(members);
    // What lies before the first sound member may be a member whose offset is damaged, and fails on its own.
    if (!members && archives.back().bytes.data() == file.bytes.data()) break;
    if (!members) return Forward("an earlier save in it", members);
    if (entries += members->size() + 1; entries > 8 * kMaxTensorsInFile)
      return Fail("its archives have more than {} members", 8 * kMaxTensorsInFile);
    // Python's zipfile counts from the start of the file, also in an archive that it appends.
    const std::byte* first = end->directory.data();
    for (const ZipMember& member : *members) {
      if (member.header_offset < static_cast<uint64_t>(first - end->archive.data()))
        first = end->archive.data() + member.header_offset;
    }
    file.storage->DoneReading(end->directory);
    archives.push_back({end->archive, std::move(*members)});
    rest = rest.first(first - rest.data());
  }
  std::ranges::reverse(archives);
  return archives;
}

Result<Payload> OpenZipMember(const Payload& archive, const ZipMember& member) {
  const Result<Bytes> stored = StoredBytesOf(archive.bytes, member);
  if (!stored) return Forward(stored);
  if (member.method == kZipDeflated) return InflateMember({archive.storage, *stored}, member);
  if (member.size != stored->size())
    return Fail("it has {} bytes, not its stated size {}", stored->size(), member.size);
  return Payload{archive.storage, *stored};
}

std::string ZipMemberStart(Bytes archive, const ZipMember& member, size_t limit) {
  const Result<Bytes> stored = StoredBytesOf(archive, member);
  if (!stored) return "";
  if (member.method == kZipStored) return std::string(AsText(*stored).substr(0, limit));
  std::string start(limit, '\0');
  start.resize(Inflater(*stored, nullptr).Fill(std::as_writable_bytes(std::span(start))));
  return start;
}

}  // namespace dumpdiff
