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

using MembersByName = std::map<std::string_view, ZipMember>;

// The pickle <stem>.pkl has its storages in the folder <stem>.
Result<TensorFile> ReadPickledMember(const Payload& archive, const std::shared_ptr<const MembersByName>& members,
                                     const std::string& stem, const ReadOptions& options) {
  const ZipMember& pickled = members->at(stem + ".pkl");
  if (pickled.size > std::max(pickled.stored_size, kMaxInflatedPickleBytes))
    return Fail("its pickle is past the limit of {} bytes", kMaxInflatedPickleBytes);
  const Result<Payload> bytes = OpenZipMember(archive, pickled);
  if (!bytes) return Forward(stem + ".pkl", bytes);
  Bytes rest = bytes->bytes;
  const Result<Pickle> pickle = Pickle::Take(rest);
  if (!pickle) return Forward(pickle);
  const auto order = members->find("byteorder");
  const bool big_endian = order != members->end() && ZipMemberStart(archive.bytes, order->second, 3) == "big";
  const auto open_storage = [archive, members, stem](const std::string& key) -> Result<Payload> {
    const auto found = members->find(stem + '/' + key);
    if (found == members->end()) return Fail("the archive lacks its storage {}/{}", stem, key);
    return OpenZipMember(archive, found->second);
  };
  return TorchTensors(*pickle, {bytes->storage, open_storage, big_endian}, options);
}

Result<TensorFile> ReadTorchArchive(const Payload& archive, const std::vector<ZipMember>& members,
                                    const ZipMember& pickled, const ReadOptions& options) {
  const std::string_view top = pickled.name.substr(0, pickled.name.size() - kTorchPickleName.size());
  const auto below_top = std::make_shared<MembersByName>();
  for (const ZipMember& member : members) {
    if (member.name.starts_with(top)) below_top->emplace(member.name.substr(top.size()), member);
  }
  Result<TensorFile> file = ReadPickledMember(archive, below_top, "data", options);
  // TorchScript keeps the tensors that its code holds apart.
  if (!file || !below_top->contains("constants.pkl")) return file;
  Result<TensorFile> constants = ReadPickledMember(archive, below_top, "constants", options);
  if (!constants) return constants;
  for (TensorEntry& entry : constants->tensors) {
    entry.name = "constants." + entry.name;
    file->tensors.push_back(std::move(entry));
  }
  return file;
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
