#include <deque>
#include <map>
#include <utility>

#include "pipeline/sources/pypto/run_dataflow.h"
#include "pipeline/sources/pypto/task_order.h"
#include "pipeline/tools/extract/extract.h"

namespace dumpdiff {
namespace {

void AddWritersOnce(const WriterGroup& group, std::set<const WriterGroup*>& added, std::vector<size_t>& writers) {
  if (!added.insert(&group).second) return;
  writers.insert(writers.end(), group.writers.begin(), group.writers.end());
  for (const auto& part : group.parts) AddWritersOnce(*part, added, writers);
}

}  // namespace

std::set<size_t> DumpsAround(const DumpedRun& run, size_t root, size_t late_writer, int depth) {
  std::vector<size_t> wanted = root < run.records.size() ? std::vector{root} : run.MergedAt(root).items;
  if (late_writer != kNobody) wanted.push_back(late_writer);
  CauseSources sources(run);
  std::set<std::optional<int64_t>> graphed_devices;
  const Dataflow flow = DataflowOf(run, sources, graphed_devices);
  std::deque<WriterGroup> of_reads;
  std::multimap<size_t, const WriterGroup*> writers;  // by dump
  for (const Step& step : flow.steps) {
    for (const Read& read : step.reads) writers.emplace(read.value, &of_reads.emplace_back(WriterGroup{read.writers}));
    for (const Write& write : step.writes) {
      for (const size_t group : write.unseen_sources) writers.emplace(write.value, &flow.writer_groups[group]);
    }
  }
  const DumpListing& listing = run.inputs.listing;
  size_t begin = wanted.front();
  size_t end = begin;
  while (begin > 0 && listing.DeviceOf(begin - 1) == listing.DeviceOf(end)) --begin;
  while (end < listing.Size() && listing.DeviceOf(end) == listing.DeviceOf(begin)) ++end;
  const TaskOrder order = OrderTasks(run.inputs, run.records, begin, end);
  std::map<size_t, const ReplayedTask*> task_of;
  for (const ReplayedTask& task : order.tasks) {
    for (const size_t item : task) task_of[item] = &task;
  }
  std::set<size_t> dumps;
  std::set<const WriterGroup*> followed;
  for (int level = 0; level <= depth; ++level) {
    for (const size_t dump : std::exchange(wanted, {})) {
      if (!task_of.contains(dump) || dumps.contains(dump)) continue;
      for (const size_t operand : *task_of[dump]) {
        dumps.insert(operand);
        for (auto [each, last] = writers.equal_range(operand); each != last; ++each)
          AddWritersOnce(*each->second, followed, wanted);
      }
    }
  }
  return dumps;
}

}  // namespace dumpdiff
