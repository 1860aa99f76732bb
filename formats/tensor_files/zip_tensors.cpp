#include "formats/tensor_files/zip_tensors.h"

#include <algorithm>
#include <map>

#include "formats/tensor_files/appended_saves.h"
#include "formats/tensor_files/npy_reader.h"
#include "formats/tensor_files/torch_objects.h"
#include "formats/tensor_files/zip_archive.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kTorchPickleName = "data.pkl";

Result<TensorFile> ReadNpz(const Payload& archive, const std::vector<ZipMember>& members, const ReadOptions& options) {
  constexpr std::string_view kExtension = ".npy";
  const std::optional<ElementType> dtype = options.dtype;
  TensorFile file{.format = "npz"};
  for (const ZipMember& member : members) {
    const std::string start = ZipMemberStart(archive.bytes, member, 1024);
    archive.storage->DoneReading(
        archive.bytes.subspan(std::min<uint64_t>(member.header_offset, archive.bytes.size() - 1), 1));
    const bool is_named_npy = member.name.ends_with(kExtension);
    if (member.name.starts_with("__MACOSX/") || (!is_named_npy && !start.starts_with(kNpyMagic))) continue;
    if (HoldsNpyLabels(AsBytes(start))) continue;
    const auto load = [archive, member, dtype] {
      return OpenZipMember(archive, member).and_then([&](const Payload& npy) { return DecodeNpy(npy, dtype); });
    };
    const std::string name(member.name.substr(0, member.name.size() - (is_named_npy ? kExtension.size() : 0)));
    file.tensors.push_back({name, load, NpyNote(AsBytes(start), dtype)});
  }
  return file;
}

Result<TensorFile> ReadTorchArchive(const Payload& archive, const std::vector<ZipMember>& members,
                                    const ZipMember& pickled, const ReadOptions& options) {
  const std::string_view top = pickled.name.substr(0, pickled.name.size() - kTorchPickleName.size());
  const auto below_top = std::make_shared<std::map<std::string_view, ZipMember>>();
  for (const ZipMember& member : members) {
    if (member.name.starts_with(top)) below_top->emplace(member.name.substr(top.size()), member);
  }
  if (pickled.size > std::max(pickled.stored_size, kMaxInflatedPickleBytes))
    return Fail("its pickle is past the limit of {} bytes", kMaxInflatedPickleBytes);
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
  return TorchTensors(*pickle, {bytes->storage, open_storage, big_endian}, options);
}

}  // namespace

Result<TensorFile> ZipTensorsIn(const Payload& file, const ReadOptions& options) {
  const Result<std::vector<ZipArchive>> archives = ListZipArchives(file);
  if (!archives) return Forward(archives);
  AppendedSaves saves;
  for (const auto& [bytes, members] : *archives) {
    const auto pickled = std::ranges::find_if(members, [](const ZipMember& member) {
      return member.name.substr(member.name.find('/') + 1) == kTorchPickleName;
    });
    Result<TensorFile> save = pickled == members.end()
                                  ? ReadNpz({file.storage, bytes}, members, options)
                                  : ReadTorchArchive({file.storage, bytes}, members, *pickled, options);
    const bool is_sound = save.has_value();
    if (!saves.Add(std::move(save)) && is_sound) break;
  }
  return std::move(saves).Joined();
}

Result<TensorFile> ReadZipTensors(const ReaderInput& input) {
  return ZipTensorsIn({input.file, input.Content()}, input.options);
}

}  // namespace dumpdiff
