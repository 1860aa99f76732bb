#include "pipeline/sources/pypto/file_forecast.h"

#include <algorithm>

namespace dumpdiff {
namespace {

constexpr uint64_t kSizeBits = UINT32_MAX;

uint64_t HashOfOperand(const DumpName& name) {
  const uint64_t operand = uint64_t{name.operand.index} << 1 | (name.operand.is_output ? 1 : 0);
  return (uint64_t{name.callop} << 8 ^ operand ^ uint64_t{1} << 40) * 0x9E3779B97F4A7C15 & ~kSizeBits;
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

void FileForecast::AddGoldens(size_t begin, size_t end, std::vector<FilePart>& parts) const {
  const GoldenCatalog& catalog = *inputs_.catalog;
  const DumpListing& listing = inputs_.listing;
  std::call_once(sorted_, [&] {
    for (const Golden& golden : catalog.Operands()) {
      if (golden.tie == GoldenTie::kPlaced && golden.form == GoldenForm::kTile) by_callop_.push_back(&golden);
    }
    std::ranges::stable_sort(by_callop_, {}, &Golden::callop);
  });
  const auto add = [&](const Golden* golden, double from, double to) {
    if (golden != nullptr && IsPlainFileName(golden->file))
      parts.push_back({&catalog.FolderOf(*golden), golden->file, from, to});
  };
  const size_t group = listing.GroupOf(begin);
  const size_t first = listing.GroupBegin(group);
  const size_t dumps = listing.GroupEnd(group) - first;
  const auto callop = listing[begin].parsed.callop;
  const std::span goldens(std::ranges::lower_bound(by_callop_, callop, {}, &Golden::callop),
                          std::ranges::upper_bound(by_callop_, callop, {}, &Golden::callop));
  // Where most goldens have no dump, most guesses would be wrong.
  if (goldens.size() > 2 * dumps) return;
  for (size_t i = (begin - first) * goldens.size() / dumps; i < (end - first) * goldens.size() / dumps; ++i)
    add(goldens[i], 0, 1);
  std::set<int32_t> written;
  for (size_t item = begin; item < end; ++item) {
    const DumpName& name = listing[item].parsed;
    const auto share = [&](size_t at) { return static_cast<double>(at - first) / static_cast<double>(dumps); };
    if (name.operand.is_output && written.insert(name.raw_magic).second)
      add(catalog.WholeTensor(name.raw_magic), share(begin), share(end));
  }
}

}  // namespace dumpdiff
