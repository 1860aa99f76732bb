#include "formats/tensor_files/pickle.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

namespace dumpdiff {
namespace {

constexpr size_t kMostKeywordItems = 64;

// The opcodes, under Python's names.
enum class PickleOp : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopMark = '1',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8A,
  kLong4 = 0x8B,
  kShortBinUnicode = 0x8C,
  kBinUnicode8 = 0x8D,
  kBinBytes8 = 0x8E,
  kEmptySet = 0x8F,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kNewObjEx = 0x92,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

// After the first problem every step yields something harmless, so the problem is looked for once an opcode.
class PickleMachine {
 public:
  using Kind = PickleNode::Kind;

  PickleMachine(Bytes& bytes, std::deque<PickleNode>& nodes) : rest_(bytes), nodes_(nodes) {}

  Result<const PickleNode*> Run() {
    for (size_t steps = 0; steps < kMaxPickleSteps; ++steps) {
      const auto op = static_cast<PickleOp>(Unsigned(1));
      const PickleNode* root = op == PickleOp::kStop ? Pop() : nullptr;
      if (root == nullptr && !PushValue(op) && !Combine(op) && !Bookkeep(op)) {
        Complain(fmt::format("its pickle has the unsupported opcode {:#04x}", static_cast<int>(op)));
      }
      if (!problem_.empty()) return Fail("{}", problem_);
      if (root != nullptr) return root;
    }
    return Fail("its pickle is past the limit of {} opcodes", kMaxPickleSteps);
  }

 private:
  void Complain(std::string problem) {
    if (problem_.empty()) problem_ = std::move(problem);
  }

  std::string_view Text(uint64_t size) {
    if (size > rest_.size()) Complain("truncated: it ends inside its pickle");
    const Bytes taken = rest_.first(std::min<uint64_t>(size, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return AsText(taken);
  }

  std::string_view Line() {
    const std::string_view line = Text(AsText(rest_).find('\n'));
    Text(1);
    return line;
  }

  uint64_t Unsigned(size_t size) {
    uint64_t value = 0;
    const std::string_view bytes = Text(size);
    for (size_t i = 0; i < bytes.size(); ++i) value |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    return value;
  }

  PickleNode& Push(Kind kind) { return *stack_.emplace_back(&nodes_.emplace_back(PickleNode{kind})); }

  void PushSigned(size_t size) {
    if (size > 8) {
      Push(Kind::kLongInteger).text = Text(size);
      return;
    }
    const size_t unused = (64 - 8 * size) % 64;
    Push(Kind::kInteger).integer = static_cast<int64_t>(Unsigned(size) << unused) >> unused;
  }

  PickleNode* Top() {
    if (stack_.empty()) {
      Complain("its pickle is damaged: it takes from an empty stack");
      Push(Kind::kNone);
    }
    return stack_.back();
  }

  PickleNode* Pop() {
    PickleNode* top = Top();
    stack_.pop_back();
    return top;
  }

  std::vector<const PickleNode*> PopMany(size_t count) {
    std::vector<const PickleNode*> items(count);
    while (count > 0) items[--count] = Pop();
    return items;
  }

  std::vector<const PickleNode*> PopToMark() {
    if (marks_.empty() || marks_.back() > stack_.size()) {
      Complain("its pickle is damaged: a mark is missing");
      return {};
    }
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return PopMany(count);
  }

  bool PushWith(Kind kind, std::vector<const PickleNode*> items) {
    Push(kind).items = std::move(items);
    return true;
  }

  bool Extend(const std::vector<const PickleNode*>& items, bool keyed) {
    PickleNode& target = *Top();
    if (target.kind != Kind::kSequence && target.kind != Kind::kDictionary && !target.IsCall())
      Complain("its pickle is damaged: it puts items into a plain value");
    if (keyed ? target.kind == Kind::kSequence || items.size() % 2 != 0 : target.kind == Kind::kDictionary)
      Complain("its pickle is damaged: items do not fit their container");
    for (const PickleNode* item : items) {
      if (target.IsCall() && !keyed) {
        target.items.push_back(
            &nodes_.emplace_back(PickleNode{.kind = Kind::kInteger, .integer = std::ssize(target.Added()) / 2}));
      }
      target.items.push_back(item);
    }
    return true;
  }

  bool Build() {
    const PickleNode* state = Pop();
    if (std::exchange(Top()->state, state) != nullptr) Complain("its pickle is damaged: an object has two states");
    return true;
  }

  bool PushText(Kind kind, size_t length_bytes) {
    Push(kind).text = Text(Unsigned(length_bytes));
    return true;
  }

  bool PushGlobal(std::string_view module, std::string_view name) {
    Push(Kind::kGlobal) = {.kind = Kind::kGlobal, .text = name, .module = module};
    return true;
  }

  // This and the next two return whether the opcode is theirs.
  bool PushValue(PickleOp op) {
    switch (op) {
      case PickleOp::kNone:
        return PushWith(Kind::kNone, {});
      case PickleOp::kBinFloat:
        Push(Kind::kFloat).number = std::bit_cast<double>(__builtin_bswap64(Unsigned(8)));
        return true;
      case PickleOp::kNewTrue:
      case PickleOp::kNewFalse:
        Push(Kind::kInteger).integer = op == PickleOp::kNewTrue ? 1 : 0;
        return true;
      case PickleOp::kBinInt1:
      case PickleOp::kBinInt2:
        Push(Kind::kInteger).integer = static_cast<int64_t>(Unsigned(op == PickleOp::kBinInt1 ? 1 : 2));
        return true;
      case PickleOp::kBinInt:
      case PickleOp::kLong1:
        PushSigned(op == PickleOp::kBinInt ? 4 : Unsigned(1));
        return true;
      case PickleOp::kLong4:
        return PushText(Kind::kLongInteger, 4);
      case PickleOp::kBinUnicode8:
        return PushText(Kind::kText, 8);
      case PickleOp::kShortBinString:
      case PickleOp::kShortBinUnicode:
        return PushText(Kind::kText, 1);
      case PickleOp::kBinString:
      case PickleOp::kBinUnicode:
        return PushText(Kind::kText, 4);
      case PickleOp::kShortBinBytes:
        return PushText(Kind::kBytes, 1);
      case PickleOp::kBinBytes:
        return PushText(Kind::kBytes, 4);
      case PickleOp::kBinBytes8:
      case PickleOp::kByteArray8:
        return PushText(Kind::kBytes, 8);
      case PickleOp::kEmptyTuple:
      case PickleOp::kEmptyList:
        return PushWith(Kind::kSequence, {});
      case PickleOp::kEmptySet:
        return Push(Kind::kSequence).is_set = true;
      case PickleOp::kEmptyDict:
        return PushWith(Kind::kDictionary, {});
      case PickleOp::kGlobal: {
        const std::string_view module = Line();
        return PushGlobal(module, Line());
      }
      default:
        return false;
    }
  }

  bool Combine(PickleOp op) {
    switch (op) {
      case PickleOp::kTuple:
      case PickleOp::kFrozenSet:
        PushWith(Kind::kSequence, PopToMark());
        Top()->is_set = op == PickleOp::kFrozenSet;
        return true;
      case PickleOp::kTuple1:
      case PickleOp::kTuple2:
      case PickleOp::kTuple3:
        return PushWith(Kind::kSequence, PopMany(static_cast<size_t>(op) - static_cast<size_t>(PickleOp::kTuple1) + 1));
      case PickleOp::kAppend:
        return Extend(PopMany(1), false);
      case PickleOp::kSetItem:
        return Extend(PopMany(2), true);
      case PickleOp::kAppends:
      case PickleOp::kSetItems:
      case PickleOp::kAddItems:
        return Extend(PopToMark(), op == PickleOp::kSetItems);
      case PickleOp::kBuild:
        return Build();
      case PickleOp::kNewObjEx: {
        const PickleNode* keywords = Pop();
        // Keywords that are shared by many calls would be copied into each.
        if (keywords->items.size() > kMostKeywordItems) Complain("its pickle has a call with too many keywords");
        return PushWith(Kind::kCall, PopMany(2)) && Extend(keywords->items, true);
      }
      case PickleOp::kReduce:
      case PickleOp::kNewObj:
        return PushWith(Kind::kCall, PopMany(2));
      case PickleOp::kBinPersId:
        return PushWith(Kind::kPersistentId, PopMany(1));
      case PickleOp::kStackGlobal: {
        const std::vector<const PickleNode*> names = PopMany(2);
        return PushGlobal(names[0]->text, names[1]->text);
      }
      default:
        return false;
    }
  }

  bool Bookkeep(PickleOp op) {
    switch (op) {
      case PickleOp::kProto:
      case PickleOp::kFrame:
        Text(op == PickleOp::kProto ? 1 : 8);
        return true;
      case PickleOp::kMark:
        marks_.push_back(stack_.size());
        return true;
      case PickleOp::kPop:
        Pop();
        return true;
      case PickleOp::kPopMark:
        PopToMark();
        return true;
      case PickleOp::kBinPut:
      case PickleOp::kLongBinPut:
      case PickleOp::kMemoize: {
        const uint64_t key = op == PickleOp::kMemoize ? memo_.size() : Unsigned(op == PickleOp::kBinPut ? 1 : 4);
        memo_[key] = Top();
        return true;
      }
      case PickleOp::kBinGet:
      case PickleOp::kLongBinGet: {
        const auto found = memo_.find(Unsigned(op == PickleOp::kBinGet ? 1 : 4));
        if (found == memo_.end()) Complain("its pickle is damaged: it refers to a value that it never stored");
        if (found != memo_.end()) stack_.push_back(found->second);
        return true;
      }
      default:
        return false;
    }
  }

  Bytes& rest_;
  std::deque<PickleNode>& nodes_;
  std::vector<PickleNode*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, PickleNode*> memo_;
  std::string problem_;
};

}  // namespace

std::vector<const PickleNode*> PickleNode::Attributes() const {
  if (state == nullptr) return {};
  if (state->kind == Kind::kDictionary) return {state};
  const auto may_be_attributes = [](const PickleNode* part) {
    return part->kind == Kind::kDictionary || part->kind == Kind::kNone;
  };
  const bool has_slots = state->kind == Kind::kSequence && state->items.size() == 2 &&
                         std::ranges::all_of(state->items, may_be_attributes);
  return has_slots ? state->items : std::vector<const PickleNode*>();
}

const PickleNode& PickleNode::operator[](std::string_view key) const {
  constexpr size_t kMostItemsSearched = 512;
  static const PickleNode kAbsent;
  for (const PickleNode* table : kind == Kind::kDictionary ? std::vector{this} : Attributes()) {
    for (size_t at = 0; at + 1 < std::min(table->items.size(), kMostItemsSearched); at += 2) {
      if (table->items[at]->kind == Kind::kText && table->items[at]->text == key) return *table->items[at + 1];
    }
  }
  return kAbsent;
}

Result<Pickle> Pickle::Take(Bytes& bytes) {
  Pickle pickle;
  const Result<const PickleNode*> root = PickleMachine(bytes, pickle.nodes_).Run();
  if (!root) return Forward(root);
  pickle.root_ = *root;
  return pickle;
}

}  // namespace dumpdiff
