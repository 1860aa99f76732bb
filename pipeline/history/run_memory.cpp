#include "pipeline/history/run_memory.h"

#include <algorithm>

#include "formats/io/zstd_frames.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostKeyBytes = size_t{1} << 30;
constexpr size_t kBlockBytes = size_t{8} << 10;

template <typename T>
T OrRefuseHistory(const std::string& folder, Result<T> result) {
  if (!result) Refuse("cannot read the baseline: the history in {} is damaged: {}", folder, result.error().message);
  return std::move(*result);
}

}  // namespace

RunMemory::RunMemory(const RunHistory* history, std::string folder) : history_(history), folder_(std::move(folder)) {
  if (history == nullptr) return;
  known_keys_ = OrRefuseHistory(folder_, InflateFrame(history->keys, kMostKeyBytes));
  for (std::string_view rest = known_keys_; !rest.empty();) keys_.push_back(TakeUntil('\n', rest));
  past_.resize(keys_.size());
}

size_t RunMemory::Find(std::string_view key) {
  // Rows mostly come in the same order every night.
  if (next_row_ < past_.size() && keys_[next_row_] == key) return next_row_++;
  if (past_.empty()) return SIZE_MAX;
  if (rows_.empty()) {
    rows_.reserve(past_.size());
    for (uint32_t row = 0; row < past_.size(); ++row) rows_.emplace(keys_[row], row);
  }
  const auto found = rows_.find(key);
  if (found == rows_.end()) return SIZE_MAX;
  next_row_ = found->second + 1;
  return found->second;
}

size_t RunMemory::RowOf(std::string_view key) {
  if (const size_t row = Find(key); row != SIZE_MAX) return row;
  if (new_keys_.empty() || new_keys_.back().size() + key.size() >= kBlockBytes)
    new_keys_.emplace_back().reserve(kBlockBytes);
  new_keys_.back().append(key) += '\n';
  return keys_.size() + new_rows_++;
}

std::string RunMemory::AllKeys() const {
  std::string keys;
  keys.reserve(known_keys_.size() + new_keys_.size() * kBlockBytes);
  keys = known_keys_;
  for (const std::string& block : new_keys_) keys += block;
  return keys;
}

NightRows RunMemory::Unpack(const Night& night, const std::function<bool(size_t)>& wanted) const {
  return OrRefuseHistory(folder_, NightRows::Unpack(night.rows, Rows(), wanted));
}

void RunMemory::Recall(int64_t tonight) {
  if (history_ == nullptr) return;
  std::span<const Night> nights = NightsUpTo(*history_, tonight);
  if (!nights.empty() && nights.back().number == tonight) nights = nights.first(nights.size() - 1);
  std::vector<RowState> later(past_.size());  // on the next night that compared the row
  // The nights go from the newest back, so that only the last failure of each row is read.
  for (size_t i = nights.size(); i-- > 0;) {
    NightRows rows = Unpack(nights[i], [&](size_t row) { return PastOf(row).nights_failing == 0; });
    const int64_t age = tonight - 1 - nights[i].number;
    const uint32_t bit = age >= 0 && age < kNightsKept ? uint32_t{1} << age : 0;
    for (size_t row = 0; row < std::min(rows.states.size(), past_.size()); ++row) {
      const RowState state = rows.states[row];
      RowPast& past = past_[row];
      if (i + 1 == nights.size()) past.was_there_last_time = state != RowState::kAbsent;
      if (past.ticks == 0) past.ticks = rows.ticks[row];
      if (!IsCompared(past.last) && state > past.last) {
        past.last = state;
        past.error = rows.errors[row];
      }
      if (!IsCompared(state)) continue;
      past.nights.Add({bit, IsFailing(state) ? bit : 0});
      if (!IsFailing(state)) {
        const uint16_t error = rows.errors[row];
        const bool is_first = past.nights_compared == past.nights_failing;
        past.oldest_errors = {error, is_first ? error : past.oldest_errors[0],
                              is_first ? error : past.oldest_errors[1]};
        past.onsets += IsFailing(later[row]) ? 1 : 0;
      } else if (past.nights_failing++ == 0) {
        past.failure = failures_.size();
        failures_.push_back(std::move(rows.failures[row]));
      }
      ++past.nights_compared;
      later[row] = state;
    }
  }
}

const RowPast& RunMemory::PastOf(size_t row) const {
  static constexpr RowPast kNone;
  return row < past_.size() ? past_[row] : kNone;
}

RunHistory RunMemory::With(Night night, const NightRows& rows) const {
  RunHistory history = history_ != nullptr ? *history_ : RunHistory();
  const int64_t number = night.number;
  const bool has_rows = std::ranges::any_of(rows.states, [](RowState state) { return state != RowState::kAbsent; });
  std::erase_if(history.nights,
                [&](const Night& each) { return each.number == number || each.number <= number - kNightsKept; });
  if (has_rows) {
    night.rows = rows.Pack();
    history.nights.insert(std::ranges::upper_bound(history.nights, number, {}, &Night::number), std::move(night));
  }
  if (new_rows_ > 0) history.keys = CompressFrame(AllKeys());
  if (has_rows && history.nights.back().number == number) ForgetUnusedKeys(rows, history);
  return history;
}

// Every night must then be packed anew, so this waits until a quarter of the keys are unused.
void RunMemory::ForgetUnusedKeys(const NightRows& tonight, RunHistory& history) const {
  std::vector<size_t> used;
  for (size_t row = 0; row < Rows(); ++row) {
    const bool is_there = row < tonight.states.size() && tonight.states[row] != RowState::kAbsent;
    if (is_there || PastOf(row).last != RowState::kAbsent) used.push_back(row);
  }
  if (4 * used.size() > 3 * Rows()) return;
  const std::string all_keys = AllKeys();
  std::string keys;
  std::string_view rest = all_keys;
  for (size_t row = 0; row < Rows(); ++row) {
    const std::string_view key = TakeUntil('\n', rest);
    if (std::ranges::binary_search(used, row)) keys.append(key) += '\n';
  }
  history.keys = CompressFrame(keys);
  for (Night& night : history.nights) {
    NightRows all = Unpack(night);
    all.Resize(Rows());
    NightRows kept;
    for (const size_t row : used) {
      if (IsFailing(all.states[row])) kept.failures[kept.states.size()] = std::move(all.failures[row]);
      kept.AddRow(all.states[row], all.errors[row], all.ticks[row]);
    }
    night.rows = kept.Pack();
  }
}

}  // namespace dumpdiff
