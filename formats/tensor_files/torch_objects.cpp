#include "formats/tensor_files/torch_objects.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "formats/tensor_files/pickled_values.h"
#include "formats/tensor_files/torch_tensor.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostClassesNamed = 8;
constexpr size_t kMostValuesListed = 256;

using PickleItems = std::span<const PickleNode* const>;

// Such a call gives back what its first argument holds, so no index enters the name.
bool WrapsFirstArgument(const PickleNode& callee) {
  return callee.module == "torch.return_types" || callee.text == "set" || callee.text == "frozenset" ||
         callee.text == "Counter" || callee.text.starts_with("_rebuild_parameter") ||
         callee.text.starts_with("_rebuild_device_tensor");
}

// PyTorch's and NumPy's own classes and Python's containers need no mention.
bool IsEverydayClass(const PickleNode& callee) {
  constexpr std::array<std::string_view, 6> kBuiltIn = {"set", "frozenset", "complex", "bytes", "bytearray", "getattr"};
  if (callee.module == "builtins" || callee.module == "__builtin__")
    return std::ranges::count(kBuiltIn, callee.text) > 0;
  const std::string_view package = callee.module.substr(0, callee.module.find('.'));
  return package == "torch" || package == "torch_npu" || package == "numpy" || package == "collections" ||
         package == "_codecs";
}

std::string Joined(const std::string& name, const std::string& part) { return name.empty() ? part : name + "." + part; }

class TorchWalk {
 public:
  explicit TorchWalk(TorchSave save) : save_(std::make_shared<TorchSave>(std::move(save))) {}

  Result<TensorFile> Run(const Pickle& pickle) {
    Visit(pickle.Root(), "");
    // A class with a function of its own to set its state gets that in a call whose result is dropped.
    for (const PickleNode& node : pickle.Nodes()) {
      if (node.IsCall() && !IsEverydayClass(node.Callee()) && classes_.size() < kMostClassesNamed)
        classes_.insert(NameOfGlobal(node.Callee()));
      if (IsUnusedStateSetter(node)) Visit(*node.Arguments()[1], names_[node.Arguments()[0]]);
    }
    if (!problem_.empty()) return Fail("{}", problem_);
    TensorFile file{.format = "torch"};
    for (Found& found : found_) file.tensors.push_back(std::move(found.entry));
    if (classes_.empty()) return file;
    file.header.emplace_back(kPickledObjectsKey, fmt::format("{}", fmt::join(classes_, ", ")));
    if (file.tensors.empty()) return file;
    std::string& note = file.tensors.front().note;
    note += fmt::format("{}objects read as data: {}", note.empty() ? "" : "; ", file.header.back().second);
    return file;
  }

 private:
  using Kind = PickleNode::Kind;

  struct Found {
    const PickleNode* node;
    TensorEntry entry;
  };

  bool IsUnusedStateSetter(const PickleNode& node) const {
    return node.IsCall() && node.Arguments().size() == 2 && !names_.contains(&node) &&
           names_.contains(node.Arguments()[0]) && node.Arguments()[0]->state == nullptr &&
           !IsEverydayClass(node.Callee());
  }

  bool WithinLimits(const std::string& name) {
    if (path_.size() > kMaxNesting) problem_ = fmt::format("its pickle is nested more than {} deep", kMaxNesting);
    if (++visits_ > kMaxPickleSteps || found_.size() == kMaxTensorsInFile || name.size() > kMaxPickledNameBytes) {
      problem_ = fmt::format("its pickle is past the limit of {} values, {} tensors or {} bytes in a name",
                             kMaxPickleSteps, kMaxTensorsInFile, kMaxPickledNameBytes);
    }
    return problem_.empty();
  }

  void Visit(const PickleNode& node, const std::string& name) {
    if (!WithinLimits(name) || node.items.empty() || barren_.contains(&node)) return;
    // What leads back to a value around it is being searched already.
    if (std::ranges::count(path_, &node) > 0) return;
    const size_t before = found_.size();
    path_.push_back(&node);
    if (node.kind == Kind::kSequence) VisitIndexed(node.items, name);
    if (node.kind == Kind::kDictionary) VisitKeyed(node.items, name);
    if (node.kind == Kind::kPersistentId) AddFailure(node, name, "it is a bare storage or class, not a tensor");
    if (node.IsCall()) VisitCall(node, name);
    path_.pop_back();
    if (found_.size() == before) barren_.insert(&node);
  }

  void VisitIndexed(PickleItems items, const std::string& name) {
    for (size_t i = 0; i < items.size() && problem_.empty(); ++i) Visit(*items[i], Joined(name, std::to_string(i)));
  }

  void VisitKeyed(PickleItems items, const std::string& name) {
    std::vector<std::optional<std::string>> keys;
    std::unordered_map<std::string, int> uses;
    for (size_t at = 0; at + 1 < items.size() && WithinLimits(name); at += 2) {
      // Only the names of values with something inside can matter.
      keys.push_back(items[at + 1]->items.empty() ? "" : KeyText(*items[at]));
      if (keys.back() && !items[at + 1]->items.empty()) ++uses[*keys.back()];
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      const bool is_text = items[2 * i]->kind == Kind::kText;
      if (!is_text || !keys[i] || uses[*keys[i]] < 2) continue;
      --uses[*keys[i]];
      keys[i] = "'" + *keys[i] + "'";  // as against the number that is written alike
    }
    for (size_t i = 0; i < keys.size() && problem_.empty(); ++i) {
      const size_t before = found_.size();
      const std::string own = Joined(name, keys[i].value_or("?"));
      if (!keys[i] && items[2 * i]->kind == Kind::kText) WithinLimits(std::string(kMaxPickledNameBytes + 1, ' '));
      if (!keys[i]) Visit(*items[2 * i], own);
      Visit(*items[2 * i + 1], own);
      if (found_.size() == before || (keys[i] && uses[*keys[i]] < 2)) continue;
      found_.resize(before);
      AddFailure(*items[2 * i], own, "its key has no value to pair it by, being a tensor or like another key");
    }
  }

  void VisitCall(const PickleNode& call, const std::string& name) {
    const PickleNode& callee = call.Callee();
    const PickleItems given = call.Arguments();
    if (IsTorchTensorBuilder(callee)) return AddTensor(call, ParseTorchTensor(callee, *call.items[1]), name);
    if (callee.text == "_rebuild_from_type_v2" && given.size() == 4) return VisitSubclass(call, name);
    if (callee.module == "torch._utils" && !WrapsFirstArgument(callee)) return AddUnreadKind(call, callee, name);
    if (const std::optional<Result<PickledArray>> array = ParsePickledArray(call)) {
      if (!*array) return AddFailure(call, name, array->error().message);
      if ((*array)->HoldsObjects() && (*array)->array.descr.find('O') != std::string::npos)
        return VisitObjectArray(call, *(*array)->data, name);
      if (!(*array)->array.HoldsLabels()) found_.push_back({&call, (*array)->Entry(name, save_->pickled)});
      return;
    }
    if (!IsEverydayClass(callee)) names_.emplace(&call, name);
    VisitObject(call, name);
  }

  void VisitObject(const PickleNode& call, const std::string& name) {
    const size_t first = found_.size();
    VisitKeyed(call.Added(), name);
    const size_t after_items = found_.size();
    const std::vector<const PickleNode*> attributes = call.Attributes();
    for (const PickleNode* table : attributes) Visit(*table, name);
    if (attributes.empty() && call.state != nullptr) Visit(*call.state, name);
    DropRepeats(first, after_items);
    const size_t after_state = found_.size();
    VisitArguments(call, name);
    DropRepeats(first, after_state);
  }

  void VisitArguments(const PickleNode& call, const std::string& name) {
    const PickleItems given = call.Arguments();
    if (given.empty()) return;
    if (call.Calls("OrderedDict")) {
      // Python 2 passed the pairs as an argument.
      for (size_t i = 0; i < given[0]->items.size() && WithinLimits(name); ++i)
        VisitKeyed(given[0]->items[i]->items, name);
    } else if (WrapsFirstArgument(call.Callee())) {
      for (size_t i = 0; i < given.size() && problem_.empty(); ++i) Visit(*given[i], name);
    } else {
      VisitIndexed(given, name);
    }
  }

  // The arguments are a builder, the class, the builder's arguments and the state.
  void VisitSubclass(const PickleNode& call, const std::string& name) {
    const PickleItems given = call.Arguments();
    const PickleNode object{.state = given[3]};
    const size_t before = found_.size();
    if (given[0]->text != "_rebuild_wrapper_subclass") {
      if (!IsTorchTensorBuilder(*given[0])) return AddUnreadKind(call, *given[0], name);
      AddTensor(call, ParseTorchTensor(*given[0], *given[2]), name);
    }
    // A DTensor's other attributes describe its mesh.
    if (const PickleNode& shard = object["_local_tensor"]; shard.IsCall()) {
      Visit(shard, name);
    } else {
      for (const PickleNode* table : object.Attributes()) Visit(*table, name);
    }
    if (found_.size() == before) AddUnreadKind(call, *given[1], name);
  }

  void VisitObjectArray(const PickleNode& call, const PickleNode& elements, const std::string& name) {
    const auto is_number = [](const PickleNode* one) {
      return one->kind == Kind::kInteger || one->kind == Kind::kFloat;
    };
    if (!elements.items.empty() && is_number(elements.items.front()))
      return AddFailure(call, name, "it is a NumPy array of Python's numbers; give it a numeric dtype");
    Visit(elements, name);
  }

  // Drops the finds from `middle` on that are also among those from `first` to there.
  void DropRepeats(size_t first, size_t middle) {
    if (first == middle || middle == found_.size()) return;
    std::unordered_set<const PickleNode*> taken;
    for (size_t i = first; i < middle; ++i) taken.insert(found_[i].node);
    const auto is_taken = [&](const Found& found) { return taken.contains(found.node); };
    found_.erase(std::remove_if(found_.begin() + static_cast<ptrdiff_t>(middle), found_.end(), is_taken), found_.end());
  }

  void AddTensor(const PickleNode& call, const Result<TorchTensor>& tensor, const std::string& name) {
    if (!tensor) return AddFailure(call, name, tensor.error().message);
    const auto load = [save = save_, tensor = *tensor] {
      return save->open_storage(tensor.storage.key).and_then([&](const Payload& storage) {
        return TorchTensorIn(storage, tensor, save->big_endian);
      });
    };
    found_.push_back({&call, {name, load, tensor->storage.type.Note()}});
  }

  void AddUnreadKind(const PickleNode& call, const PickleNode& maker, const std::string& name) {
    AddFailure(
        call, name,
        fmt::format("'{}' makes a kind of tensor that is not read; save a plain dense one", NameOfGlobal(maker)));
  }

  void AddFailure(const PickleNode& node, const std::string& name, std::string_view why) {
    found_.push_back({&node, ReadyEntry(name, Fail("{}", why))});
  }

  std::shared_ptr<const TorchSave> save_;
  std::vector<Found> found_;
  std::vector<const PickleNode*> path_;
  std::unordered_set<const PickleNode*> barren_;              // known to hold no tensor
  std::unordered_map<const PickleNode*, std::string> names_;  // of objects
  std::set<std::string> classes_;
  size_t visits_ = 0;
  std::string problem_;
};

void ListPlainValues(const PickleNode& root, TensorFile& file) {
  if (!root.IsCall() && root.kind != PickleNode::Kind::kDictionary) return;
  const PickleItems items = root.IsCall() ? root.Added() : PickleItems(root.items);
  file.header.clear();
  for (size_t at = 0; at + 1 < std::min(items.size(), 2 * kMostValuesListed); at += 2) {
    if (std::optional<std::string> json = PlainValueAsJson(*items[at + 1]))
      file.header.emplace_back(items[at]->text.substr(0, kMaxPickledNameBytes), std::move(*json));
  }
}

}  // namespace

Result<TensorFile> TorchTensors(const Pickle& pickle, TorchSave save, const ReadOptions& options) {
  Result<TensorFile> file = TorchWalk(std::move(save)).Run(pickle);
  if (file && options.lists_values) ListPlainValues(pickle.Root(), *file);
  return file;
}

}  // namespace dumpdiff
