// Loops on all threads within a stage that otherwise has one. Their time goes to the parallel stage beside it.
#pragma once

#include <tbb/parallel_for.h>
#include <tbb/parallel_sort.h>

#include <vector>

#include "pipeline/model/stage_clock.h"

namespace dumpdiff {

// A task takes about `grain` numbers or more.
template <typename Visit>
void ForEachInParallel(size_t count, size_t grain, const Visit& visit) {
  const StageClock::Scope* whole = StageClock::Scope::Innermost();
  tbb::parallel_for(tbb::blocked_range<size_t>(0, count, grain), [&](const auto& numbers) {
    const auto part = StageClock::Scope::ParallelPartOf(whole);
    for (size_t number = numbers.begin(); number < numbers.end(); ++number) visit(number);
  });
}

template <typename Item, typename Less>
void SortInParallel(std::vector<Item>& items, const Less& less) {
  const auto part = StageClock::Scope::ParallelPartOf(StageClock::Scope::Innermost());
  tbb::parallel_sort(items, less);
}

// The first touch of each page is most of what a large vector costs, and all threads can share that.
template <typename Item>
std::vector<Item> LargeRoom(size_t size) {
  constexpr size_t kPageBytes = 4096;
  constexpr size_t kPagesInATask = 32;
  std::vector<Item> items;
  items.reserve(size);
  auto* room = reinterpret_cast<volatile std::byte*>(items.data());
  ForEachInParallel(size * sizeof(Item) / kPageBytes, kPagesInATask,
                    [&](size_t page) { room[page * kPageBytes] = {}; });
  return items;
}

template <typename Item>
std::vector<Item> LargeVector(size_t size) {
  std::vector<Item> items = LargeRoom<Item>(size);
  items.resize(size);
  return items;
}

}  // namespace dumpdiff
