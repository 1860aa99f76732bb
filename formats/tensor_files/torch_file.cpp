#include "formats/tensor_files/torch_file.h"

#include <algorithm>
#include <map>

#include "formats/tensor_files/appended_saves.h"
#include "formats/tensor_files/pickled_values.h"
#include "formats/tensor_files/torch_objects.h"
#include "formats/tensor_files/torch_tensor.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kLegacyTorchMagic = "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";

// Takes the storages that lie whole in `rest`, which is left empty unless all do. Their element sizes are known only
// from where `object` mentions them.
std::map<std::string, Bytes> LegacyStorages(const Pickle& object, const Pickle& keys, Bytes& rest,
                                            const Storage& file) {
  std::map<std::string, uint64_t> widths;
  for (const PickleNode& node : object.Nodes()) {
    if (node.kind != PickleNode::Kind::kPersistentId) continue;
    if (const Result<TorchStorage> storage = ParseTorchStorage(node))
      widths[storage->key] = *storage->type.BytesFor({});
  }
  std::map<std::string, Bytes> storages;
  for (const PickleNode* key : keys.Root().items) {
    const auto width = widths.find(std::string(key->text.substr(0, 256)));
    if (width == widths.end() || rest.size() < 8) break;
    const auto count = LoadAt<uint64_t>(rest.data());
    file.DoneReading(rest.first(8));
    if (count > (rest.size() - 8) / width->second) break;
    storages[width->first] = rest.subspan(8, count * width->second);
    rest = rest.subspan(8 + count * width->second);
  }
  if (storages.size() < keys.Root().items.size()) rest = {};
  return storages;
}

Result<TensorFile> TakeLegacySave(const ReaderInput& input, Bytes& rest) {
  if (!LooksLikeLegacyTorch({"", AsText(rest)}))
    return Fail("truncated or damaged: other data follows the last whole save");
  std::vector<Pickle> pickles;
  pickles.reserve(5);
  while (pickles.size() < 5) {
    Result<Pickle> pickle = Pickle::Take(rest);
    if (!pickle) return Forward(pickle);
    pickles.push_back(std::move(*pickle));
  }
  const auto open_storage = [file = input.file, storages = LegacyStorages(pickles[3], pickles[4], rest, *input.file)](
                                const std::string& key) -> Result<Payload> {
    const auto found = storages.find(key);
    if (found == storages.end()) return Fail("truncated or damaged: its storage lies outside the file");
    return Payload{file, found->second};
  };
  // This format is little-endian whatever machine wrote it.
  return TorchTensors(pickles[3], {input.file, open_storage}, input.options);
}

}  // namespace

bool LooksLikeLegacyTorch(const FileStart& start) {
  return start.text.starts_with('\x80') && start.text.substr(0, 32).find(kLegacyTorchMagic) != std::string_view::npos;
}

Result<TensorFile> ReadLegacyTorch(const ReaderInput& input) {
  Bytes rest = input.Content();
  if (!LooksLikeLegacyTorch({"", AsText(rest)})) {
    // A bare pickle has no storages, but reading it finds out what it is.
    const Result<Pickle> bare = Pickle::Take(rest);
    for (size_t i = 0; bare && i < bare->Nodes().size(); ++i) {
      const PickleNode& node = bare->Nodes()[i];
      if (node.kind == PickleNode::Kind::kGlobal)
        return Fail("not a torch.save file, but a pickle with the unknown global '{}'", NameOfGlobal(node));
    }
    return Fail("truncated or not a torch.save file: it is no ZIP archive and lacks the old format's magic number");
  }
  AppendedSaves saves;
  bool goes_on = true;
  while (goes_on && !IsPadding(rest)) goes_on = saves.Add(TakeLegacySave(input, rest));
  return std::move(saves).Joined();
}

}  // namespace dumpdiff
