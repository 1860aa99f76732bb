// The packed form never leaves the process, so it may hold pointers. Structured bindings list the members, which makes
// it an error to add one to a row and forget it here.
#include "pipeline/model/held_row.h"

#include <bit>
#include <cstring>
#include <ranges>

#include "pipeline/model/keys.h"

namespace dumpdiff {
namespace {

template <typename T, typename Record>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Record>;

void Members(auto& io, MaybeConst<Ticks> auto& ticks) {
  auto& [start, end] = ticks;
  io(start, end);
}
void Members(auto& io, MaybeConst<Kernel> auto& kernel) {
  auto& [func_hash, opcode] = kernel;
  io(func_hash, opcode);
}
void Members(auto& io, MaybeConst<TaskLabels> auto& labels) {
  auto& [callop, task, seq, core, func_hash, operand, offset, loops, execution] = labels;
  io(callop, task, seq, core, func_hash, operand, offset, loops, execution);
}
void Members(auto& io, MaybeConst<Labels> auto& labels) {
  auto& [device, name, kind, informational, hidden, concerns_run, task, kernel, key] = labels;
  io(device, name, kind, informational, hidden, concerns_run, task, kernel, key);
}
void Members(auto& io, MaybeConst<SideTotals> auto& side) {
  auto& [min, max, sum, abs_sum, finite, zeros, nans, positive, negative] = side;
  io(min, max, sum, abs_sum, finite, zeros, nans, positive, negative);
}
void Members(auto& io, MaybeConst<Totals> auto& totals) {
  auto& [golden, tested, max_abs, abs_sum, squared_sum, relative_sum, dot, golden_squares, tested_squares, needed_atol,
         total, both_zero, warn, fail, nonfinite, same_infinity, both_nan] = totals;
  io(golden, tested, max_abs, abs_sum, squared_sum, relative_sum, dot, golden_squares, tested_squares, needed_atol,
     total, both_zero, warn, fail, nonfinite, same_infinity, both_nan);
}
void Members(auto& io, MaybeConst<AxisRange> auto& range) {
  auto& [begin, end, step] = range;
  io(begin, end, step);
}
void Members(auto& io, MaybeConst<Diagnosis> auto& diagnosis) {
  auto& [symptom, detail, where] = diagnosis;
  io(symptom, detail, where);
}
void Members(auto& io, MaybeConst<Offender> auto& offender) {
  auto& [golden, tested, error, tolerance, flat_index] = offender;
  io(golden, tested, error, tolerance, flat_index);
}
void Members(auto& io, MaybeConst<Judgement> auto& judgement) {
  auto& [verdict, compared, obstacle, exempt, weak, reason, dtype, shape, rule, rule_entry, waived, owner, waivers,
         needed_tolerance, figures, uncovered, diagnosis, offenders, first_offender, three_way] = judgement;
  io(verdict, compared, obstacle, exempt, weak, reason, dtype, shape, rule, rule_entry, waived, owner, waivers,
     needed_tolerance, figures, uncovered, diagnosis, offenders, first_offender);
}

template <typename Base, typename Derived>
auto& PartOf(Derived& whole) {
  return static_cast<std::conditional_t<std::is_const_v<Derived>, const Base, Base>&>(whole);
}

void Members(auto& io, MaybeConst<Figures> auto& figures) {
  static_assert(sizeof(Figures) == sizeof(Totals) + 4 * sizeof(figures.mae_top8));
  io(PartOf<Totals>(figures), figures.mae_top8, figures.mae_top100, figures.mre_top8, figures.mre_top100);
}
void Members(auto& io, MaybeConst<Row> auto& row) { io(PartOf<Labels>(row), PartOf<Judgement>(row), row.foreign_item); }

template <typename T>
concept WholeNumber = std::is_integral_v<T> || std::is_enum_v<T>;

class Packer {
 public:
  explicit Packer(std::string& bytes) : bytes_(bytes) {}

  void operator()(const auto&... values) { (Put(values), ...); }

 private:
  void PutNumber(uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes_ += static_cast<char>(number | 0x80);
    bytes_ += static_cast<char>(number);
  }
  template <WholeNumber T>
  void Put(const T& value) {
    PutNumber(static_cast<uint64_t>(value));
  }
  // A value from a narrower type ends in zeros.
  void Put(const double& value) { PutNumber(__builtin_bswap64(std::bit_cast<uint64_t>(value))); }
  void Put(const Wide& value) {
    const auto narrow = static_cast<double>(value);
    PutNumber(narrow == value ? 1 : 0);
    narrow == value ? Put(narrow) : void(bytes_.append(reinterpret_cast<const char*>(&value), sizeof value));
  }
  void Put(const Waiver* const& waiver) { PutNumber(std::bit_cast<uintptr_t>(waiver)); }
  void Put(const std::string_view& text) { (*this)(std::bit_cast<uintptr_t>(text.data()), text.size()); }
  void Put(const std::string& text) {
    PutNumber(text.size());
    bytes_ += text;
  }
  template <std::ranges::range T>
  void Put(const T& values) {
    PutNumber(values.size());
    for (const auto& value : values) Put(value);
  }
  template <typename T>
  void Put(const std::optional<T>& value) {
    PutNumber(value ? 1 : 0);
    if (value) Put(*value);
  }
  template <typename T>
  void Put(const T& record) {
    Members(*this, record);
  }

  std::string& bytes_;
};

class Unpacker {
 public:
  explicit Unpacker(const char* bytes) : next_(bytes) {}

  void operator()(auto&... values) { (Get(values), ...); }

 private:
  uint64_t Number() {
    uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = static_cast<uint8_t>(*next_++);
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
  }
  template <WholeNumber T>
  void Get(T& value) {
    value = static_cast<T>(Number());
  }
  double Double() { return std::bit_cast<double>(__builtin_bswap64(Number())); }
  void Get(double& value) { value = Double(); }
  void Get(Wide& value) {
    if (Number() == 1) {
      value = Double();
      return;
    }
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
  }
  void Get(const Waiver*& waiver) { waiver = std::bit_cast<const Waiver*>(Number()); }
  void Get(std::string_view& text) {
    const auto* data = std::bit_cast<const char*>(Number());
    text = {data, Number()};
  }
  void Get(std::string& text) {
    const size_t size = Number();
    text.assign(std::exchange(next_, next_ + size), size);
  }
  template <std::ranges::range T>
  void Get(T& values) {
    values.resize(Number());
    for (auto& value : values) Get(value);
  }
  template <typename T>
  void Get(std::optional<T>& value) {
    if (Number() == 1) Get(value.emplace());
  }
  template <typename T>
  void Get(T& record) {
    Members(*this, record);
  }

  const char* next_;
};

bool MayHoldIndices(std::string_view dtype) {
  const std::optional<ElementType> type = ParseElementType(dtype);
  return type && !IsFloat(*type) && BytesOf(*type) >= 2;
}

}  // namespace

HeldRow::HeldRow(const Row& row)
    : item(row.item),
      kernel(row.kernel ? std::optional(row.kernel->func_hash) : std::nullopt),
      verdict(row.verdict),
      symptom(row.diagnosis.symptom),
      state(StateOf(row)),
      has_symptom(row.HasSymptom()),
      is_wrong(row.IsWrong()),
      informational(row.informational),
      has_wrong_indices(row.verdict == Verdict::kFail && MayHoldIndices(row.dtype)),
      role(row.role) {
  thread_local std::string bytes;
  bytes.clear();
  Packer packer(bytes);
  packer(row);
  packed_ = std::make_unique_for_overwrite<char[]>(bytes.size());  // NOLINT(modernize-avoid-c-arrays)
  bytes.copy(packed_.get(), bytes.size());
}

Row HeldRow::Unpack() const {
  Row row;
  Unpacker unpacker(packed_.get());
  unpacker(row);
  row.item = item;
  row.role = role;
  if (cause != nullptr) row.cause = *cause;
  RunKeys::Number(repeat, row.key);
  return row;
}

}  // namespace dumpdiff
