#include "formats/tensor_files/torch_file.h"

#include <algorithm>
#include <map>

#include "formats/tensor_files/torch_tensor.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kLegacyTorchMagic = "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";
constexpr size_t kMaxTorchNameBytes = 1024;

enum class Meaning : uint8_t { kUnknown, kPlainValue, kMapping, kFirstArgument, kTensor, kTensorOfSubclass };

std::string NameOfGlobal(const PickleNode& global) {
  return fmt::format("{}.{}", global.module.substr(0, 80), global.text.substr(0, 80));
}

Meaning MeaningOf(const PickleNode& global) {
  static const std::map<std::string, Meaning> kMeanings = {
      {"collections.OrderedDict", Meaning::kMapping},
      {"collections.defaultdict", Meaning::kMapping},
      {"torch._utils._rebuild_parameter", Meaning::kFirstArgument},
      {"torch._utils._rebuild_parameter_with_state", Meaning::kFirstArgument},
      {"collections.Counter", Meaning::kFirstArgument},
      {"builtins.set", Meaning::kFirstArgument},
      {"__builtin__.set", Meaning::kFirstArgument},
      {"torch._tensor._rebuild_from_type_v2", Meaning::kTensorOfSubclass},
      {"torch.Size", Meaning::kPlainValue},
      {"torch.device", Meaning::kPlainValue},
      {"torch.Tensor", Meaning::kPlainValue},
      {"torch.torch_version.TorchVersion", Meaning::kPlainValue},
      {"_codecs.encode", Meaning::kPlainValue},
      {"builtins.complex", Meaning::kPlainValue},
      {"__builtin__.complex", Meaning::kPlainValue},
      {"numpy.dtype", Meaning::kPlainValue},
      {"numpy.core.multiarray.scalar", Meaning::kPlainValue},
      {"numpy._core.multiarray.scalar", Meaning::kPlainValue},
  };
  if (global.kind != PickleNode::Kind::kGlobal) return Meaning::kUnknown;
  if (IsTorchTensorBuilder(global)) return Meaning::kTensor;
  if (TorchTypeOf(global)) return Meaning::kPlainValue;
  const auto found = kMeanings.find(NameOfGlobal(global));
  return found == kMeanings.end() ? Meaning::kUnknown : found->second;
}

class TorchWalk {
 public:
  TorchWalk(const StorageOpener& open_storage, bool big_endian)
      : open_storage_(std::make_shared<StorageOpener>(open_storage)), big_endian_(big_endian) {}

  Result<TensorFile> Run(const Pickle& pickle) {
    if (Status walked = Visit(pickle.Root(), "", 0); !walked) return Forward(walked);
    // An unknown global is refused even if its result is thrown away, since PyTorch would still run it.
    for (const PickleNode& node : pickle.Nodes()) {
      const bool is_unknown_call =
          node.kind == PickleNode::Kind::kCall && MeaningOf(*node.items[0]) == Meaning::kUnknown;
      if (is_unknown_call && !refused_) Refuse(*node.items[0], NameOfGlobal(*node.items[0]));
    }
    file_.format = "torch";
    return std::move(file_);
  }

 private:
  Status Visit(const PickleNode& node, const std::string& name, size_t depth) {
    if (depth > kMaxNesting) return Fail("its pickle is nested more than {} deep, or contains itself", kMaxNesting);
    if (++visits_ > kMaxPickleSteps || file_.tensors.size() == kMaxTensorsInFile || name.size() > kMaxTorchNameBytes) {
      return Fail("its pickle is past the limit of {} values, {} tensors or {} bytes in a name", kMaxPickleSteps,
                  kMaxTensorsInFile, kMaxTorchNameBytes);
    }
    switch (node.kind) {
      case PickleNode::Kind::kSequence:
        return VisitItems(node.items, false, name, depth);
      case PickleNode::Kind::kDictionary:
        return VisitItems(node.items, true, name, depth);
      case PickleNode::Kind::kCall:
        return VisitCall(*node.items[0], *node.items[1], std::span(node.items).subspan(2), name, depth);
      case PickleNode::Kind::kPersistentId:
        file_.tensors.push_back(ReadyEntry(name, Fail("it is a bare storage or class, not a tensor")));
        return {};
      case PickleNode::Kind::kGlobal:
        if (MeaningOf(node) == Meaning::kUnknown) Refuse(node, name);
        return {};
      default:
        return {};
    }
  }

  Status VisitItems(std::span<const PickleNode* const> items, bool keyed, const std::string& name, size_t depth) {
    const size_t step = keyed ? 2 : 1;
    for (size_t at = 0; at + step <= items.size(); at += step) {
      const PickleNode& key = *items[at];
      std::string part = std::to_string(at / step);
      if (keyed && key.kind == PickleNode::Kind::kInteger) part = std::to_string(key.integer);
      if (keyed && key.kind == PickleNode::Kind::kText) part = key.text.substr(0, kMaxTorchNameBytes + 1);
      Status visited = Visit(*items[at + step - 1], name.empty() ? part : fmt::format("{}.{}", name, part), depth + 1);
      if (!visited) return visited;
    }
    return {};
  }

  Status VisitCall(const PickleNode& callee, const PickleNode& arguments, std::span<const PickleNode* const> added,
                   const std::string& name, size_t depth) {
    const std::vector<const PickleNode*>& given = arguments.items;
    switch (MeaningOf(callee)) {
      case Meaning::kPlainValue:
        return {};
      case Meaning::kMapping:
        // Python 2 passed the pairs as an argument.
        for (size_t i = 0; !given.empty() && i < given[0]->items.size(); ++i) {
          if (++visits_ > kMaxPickleSteps) return Visit(callee, name, depth);
          if (Status visited = VisitItems(given[0]->items[i]->items, true, name, depth); !visited) return visited;
        }
        return VisitItems(added, true, name, depth);
      case Meaning::kFirstArgument:
        return given.empty() ? Status{} : Visit(*given[0], name, depth + 1);
      case Meaning::kTensor:
        AddTensor(ParseTorchTensor(callee, arguments), name);
        return {};
      case Meaning::kTensorOfSubclass:
        if (given.size() < 3 || !IsTorchTensorBuilder(*given[0])) break;
        AddTensor(ParseTorchTensor(*given[0], *given[2]), name);
        return {};
      case Meaning::kUnknown:
        break;
    }
    Refuse(callee, name);
    return {};
  }

  void AddTensor(const Result<TorchTensor>& tensor, const std::string& name) {
    if (!tensor) return file_.tensors.push_back(ReadyEntry(name, Forward(tensor)));
    const auto load = [open = open_storage_, big_endian = big_endian_, tensor = *tensor] {
      const Result<Payload> storage = (*open)(tensor.storage.key);
      Result<Tensor> stored = storage ? TorchTensorIn(*storage, tensor) : Forward(storage);
      return stored && big_endian ? FromBigEndian(std::move(*stored)) : stored;
    };
    file_.tensors.push_back({name, load, tensor->storage.type.Note()});
  }

  void Refuse(const PickleNode& global, const std::string& name) {
    refused_ = true;
    file_.tensors.push_back(ReadyEntry(
        name, Fail("unknown pickle global '{}', which is never run; save tensors in plain dictionaries and lists",
                   NameOfGlobal(global))));
  }

  std::shared_ptr<const StorageOpener> open_storage_;
  bool big_endian_;
  TensorFile file_;
  size_t visits_ = 0;
  bool refused_ = false;
};

// The storages that lie whole in `rest`. Their element sizes are known only from where `object` mentions them.
std::map<std::string, Bytes> LegacyStorages(const Pickle& object, const Pickle& keys, Bytes rest, const Storage& file) {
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
  return storages;
}

}  // namespace

Result<TensorFile> TorchTensors(const Pickle& pickle, const StorageOpener& open_storage, bool big_endian) {
  return TorchWalk(open_storage, big_endian).Run(pickle);
}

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
      if (node.kind != PickleNode::Kind::kGlobal || MeaningOf(node) != Meaning::kUnknown) continue;
      return Fail("not a torch.save file, but a pickle with the unknown global '{}'", NameOfGlobal(node));
    }
    return Fail("truncated or not a torch.save file: it is no ZIP archive and lacks the old format's magic number");
  }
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
  return TorchTensors(pickles[3], open_storage, false);
}

}  // namespace dumpdiff
