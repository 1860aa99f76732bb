#include "pipeline/sources/pypto/file_forecast.h"

#include <algorithm>
#include <map>

namespace dumpdiff {
namespace {

constexpr uint64_t kSizeBits = UINT32_MAX;
// Where most goldens have no dump, most guesses would be wrong.
constexpr size_t kMostGoldensForEachDump = 2;

uint64_t HashOfOperand(const DumpName& name) {
  const uint64_t operand = uint64_t{name.operand.index} << 1 | (name.operand.is_output ? 1 : 0);
  return (uint64_t{name.callop} << 8 ^ operand ^ uint64_t{1} << 40) * 0x9E3779B97F4A7C15 & ~kSizeBits;
}

// What a kernel reads may be a tensor of its own, and the tile of a running sum is not compared.
bool IsLikelyRead(const Golden& golden) {
  if (golden.form == GoldenForm::kNothing || golden.IsRunning()) return false;
  return golden.tie != GoldenTie::kLoose || golden.is_output || golden.from_outside;
}

// The shares of its file's size between which a golden's tile lies.
std::pair<double, double> ReachOf(const Golden& golden) {
  const size_t rank = golden.whole.size();
  if (!golden.IsInWholeFile() || golden.offset.size() != rank || golden.shape.size() != rank) return {0, 1};
  double begin = 0;
  double length = 0;
  double step = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    step /= static_cast<double>(std::max<int64_t>(golden.whole[axis], 1));
    begin += step * static_cast<double>(golden.offset[axis]);
    length += step * (static_cast<double>(golden.shape[axis]) - 1);
  }
  return {std::clamp(begin, 0.0, 1.0), std::clamp(begin + length + step, 0.0, 1.0)};
}

}  // namespace

size_t SizeForecast::SizeOf(const DumpName& name) const {
  const uint64_t hash = HashOfOperand(name);
  const uint64_t slot = slots_[(hash >> 48) % slots_.size()].load(std::memory_order_relaxed);
  return (slot & ~kSizeBits) == hash ? slot & kSizeBits : 0;
}

// A wrong guess costs a second reading, so an operand whose size varies gets none.
void SizeForecast::Note(const DumpName& name, size_t size) {
  const uint64_t hash = HashOfOperand(name);
  std::atomic<uint64_t>& slot = slots_[(hash >> 48) % slots_.size()];
  const uint64_t before = slot.load(std::memory_order_relaxed);
  const uint64_t after =
      (before & ~kSizeBits) == hash && (before & kSizeBits) != size ? hash : hash | (size & kSizeBits);
  if (after != before) slot.store(after, std::memory_order_relaxed);
}

std::vector<FilePart> FileForecast::FilesOf(size_t begin, size_t end) const {
  const DumpListing& listing = inputs_.listing;
  std::vector<FilePart> parts;
  for (size_t item = begin; item < end; ++item) parts.push_back({&listing.DirectoryOf(item), listing[item].name});
  for (size_t first = begin, last = begin; inputs_.catalog && first < end; first = last) {
    last = std::min(end, listing.GroupEnd(listing.GroupOf(first)));
    AddGoldens(first, last, parts);
  }
  return parts;
}

void FileForecast::ShareOutGoldens() const {
  const DumpListing& listing = inputs_.listing;
  std::map<std::pair<int32_t, bool>, Goldens> earlier;  // by raw magic and direction
  size_t earlier_count = 0;
  for (const Golden& golden : inputs_.catalog->Operands()) {
    if (!IsLikelyRead(golden)) continue;
    const bool is_earlier = golden.tie == GoldenTie::kEarlierPass;
    (is_earlier ? earlier[{golden.raw_magic, golden.is_output}] : of_callops_[golden.callop].own).push_back(&golden);
    earlier_count += is_earlier ? 1 : 0;
  }
  if (earlier_count > kMostGoldensForEachDump * listing.Size()) return;
  for (size_t item = 0; item < listing.Size() && !earlier.empty(); ++item) {
    const DumpName& name = listing[item].parsed;
    if (auto goldens = earlier.extract({name.raw_magic, name.operand.is_output}))
      of_callops_[name.callop].earlier.push_back(std::move(goldens.mapped()));
  }
}

void FileForecast::AddGoldens(size_t begin, size_t end, std::vector<FilePart>& parts) const {
  const GoldenCatalog& catalog = *inputs_.catalog;
  const DumpListing& listing = inputs_.listing;
  std::call_once(shared_out_, [&] { ShareOutGoldens(); });
  const size_t group = listing.GroupOf(begin);
  const size_t first = listing.GroupBegin(group);
  const size_t dumps = listing.GroupEnd(group) - first;
  const auto add = [&](const Golden* golden, std::pair<double, double> reach) {
    if (golden != nullptr && IsPlainFileName(golden->file))
      parts.push_back({&catalog.FolderOf(*golden), golden->file, reach.first, reach.second});
  };
  const auto add_share_of = [&](const Goldens& goldens) {
    for (size_t i = (begin - first) * goldens.size() / dumps; i < (end - first) * goldens.size() / dumps; ++i)
      add(goldens[i], ReachOf(*goldens[i]));
  };
  if (const auto found = of_callops_.find(listing[begin].parsed.callop); found != of_callops_.end()) {
    if (found->second.own.size() > kMostGoldensForEachDump * dumps) return;
    add_share_of(found->second.own);
    std::ranges::for_each(found->second.earlier, add_share_of);
  }
  std::set<int32_t> written;
  for (size_t item = begin; item < end; ++item) {
    const DumpName& name = listing[item].parsed;
    const auto share = [&](size_t at) { return static_cast<double>(at - first) / static_cast<double>(dumps); };
    if (name.operand.is_output && written.insert(name.raw_magic).second)
      add(catalog.WholeTensor(name.raw_magic), {share(begin), share(end)});
  }
}

}  // namespace dumpdiff
