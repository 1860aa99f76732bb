#include "formats/tensor_files/zip_tensors.h"

#include <algorithm>
#include <map>

#include "formats/tensor_files/npy_reader.h"
#include "formats/tensor_files/torch_file.h"
#include "formats/tensor_files/zip_archive.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kTorchPickleName = "data.pkl";

Result<TensorFile> ReadNpz(const ReaderInput& input, const std::vector<ZipMember>& members) {
  constexpr std::string_view kExtension = ".npy";
  const Payload archive{input.file, input.Content()};
  const std::optional<ElementType> dtype = input.options.dtype;
  TensorFile file{.format = "npz"};
  for (const ZipMember& member : members) {
    const std::string start = ZipMemberStart(archive.bytes, member, 1024);
    input.file->DoneReading(
        archive.bytes.subspan(std::min<uint64_t>(member.header_offset, archive.bytes.size() - 1), 1));
    const bool is_named_npy = member.name.ends_with(kExtension);
    if (member.name.starts_with("__MACOSX/") || (!is_named_npy && !start.starts_with(kNpyMagic))) continue;
    const auto load = [archive, member, dtype] {
      return OpenZipMember(archive, member).and_then([&](const Payload& npy) { return DecodeNpy(npy, dtype); });
    };
    const std::string name(member.name.substr(0, member.name.size() - (is_named_npy ? kExtension.size() : 0)));
    file.tensors.push_back({name, load, NpyNote(AsBytes(start), dtype)});
  }
  return file;
}

Result<TensorFile> ReadTorchArchive(const ReaderInput& input, const std::vector<ZipMember>& members,
                                    const ZipMember& pickled) {
  const Payload archive{input.file, input.Content()};
  const std::string_view top = pickled.name.substr(0, pickled.name.size() - kTorchPickleName.size());
  const auto below_top = std::make_shared<std::map<std::string_view, ZipMember>>();
  for (const ZipMember& member : members) {
    if (member.name.starts_with(top)) below_top->emplace(member.name.substr(top.size()), member);
  }
  if (pickled.size > kMaxPickleBytes) return Fail("its pickle is past the limit of {} bytes", kMaxPickleBytes);
  const Result<Payload> bytes = OpenZipMember(archive, pickled);
  if (!bytes) return Forward(kTorchPickleName, bytes);
  Bytes rest = bytes->bytes;
  const Result<Pickle> pickle = Pickle::Take(rest);
  if (!pickle) return Forward(pickle);
  const auto order = below_top->find("byteorder");
  const bool big_endian = order != below_top->end() && ZipMemberStart(archive.bytes, order->second, 3) == "big";
  const auto open_storage = [archive, below_top](const std::string& key) -> Result<Payload> {
    const auto found = below_top->find("data/" + key);
    if (found == below_top->end()) return Fail("the archive lacks its storage data/{}", key);
    return OpenZipMember(archive, found->second);
  };
  return TorchTensors(*pickle, open_storage, big_endian);
}

}  // namespace

Result<TensorFile> ReadZipTensors(const ReaderInput& input) {
  const Result<std::vector<ZipMember>> members = ListZip(input.Content());
  if (!members) return Forward(members);
  const auto pickled = std::find_if(members->begin(), members->end(), [](const ZipMember& member) {
    return member.name.substr(member.name.find('/') + 1) == kTorchPickleName;
  });
  return pickled == members->end() ? ReadNpz(input, *members) : ReadTorchArchive(input, *members, *pickled);
}

}  // namespace dumpdiff
