#include "pipeline/sources/pypto/task_order.h"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "pipeline/model/parallel_parts.h"

namespace dumpdiff {
namespace {

struct DumpedTask {
  ReplayedTask items;
  uint64_t start = 0;
  RootRun root_run;
  TaskId id;
  uint32_t launch = 0;
  bool has_untouched = false;
  int64_t number = -1;  // of its first row in the index
  size_t place = 0;     // before the sorting at hand
};

struct HashOfTaskId {
  size_t operator()(TaskId id) const { return static_cast<uint64_t>(id.seq) * 0x9E3779B97F4A7C15 + id.task; }
};

class TaskSorter {
 public:
  TaskSorter(const DumpListing& listing, std::span<const TileRecord> records) : listing_(listing), records_(records) {}

  void Gather(size_t begin, size_t end) {
    const size_t first_group = listing_.GroupOf(begin);
    std::vector<std::vector<DumpedTask>> of_groups(listing_.GroupOf(end - 1) + 1 - first_group);
    ForEachInParallel(of_groups.size(), 1, [&](size_t i) { of_groups[i] = TasksOfGroup(first_group + i); });
    std::vector<size_t> starts = {0};
    for (const std::vector<DumpedTask>& tasks : of_groups) starts.push_back(starts.back() + tasks.size());
    tasks_ = LargeVector<DumpedTask>(starts.back());
    ForEachInParallel(of_groups.size(), 1, [&](size_t i) {
      std::vector<DumpedTask> tasks = std::move(of_groups[i]);
      std::ranges::move(tasks, tasks_.data() + starts[i]);
    });
  }

  void SortByProgram() {
    SortBy([](const DumpedTask& task) { return task.start; });
    NumberLaunches();
    const auto execution = [](const DumpedTask& task) { return std::tie(task.launch, task.root_run); };
    SortBy(execution);
    // A task without a golden goes after all of its execution that started before it.
    int64_t highest = -1;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      if (i > 0 && execution(tasks_[i]) != execution(tasks_[i - 1])) highest = -1;
      if (tasks_[i].number < 0) tasks_[i].number = highest;
      highest = std::max(highest, tasks_[i].number);
    }
    SortBy([](const DumpedTask& task) { return std::tie(task.launch, task.root_run, task.number); });
  }

  // A half dumps the outputs of the other halves too, which shows who belongs together.
  void JoinMixHalves() {
    if (std::ranges::none_of(tasks_, &DumpedTask::has_untouched)) return;
    using Output = std::tuple<uint32_t, RootRun, uint64_t, int32_t, Shape>;
    const auto for_each_output = [&](bool untouched, const auto& visit) {
      for (size_t i = 0; i < tasks_.size(); ++i) {
        for (const size_t item : tasks_[i].items) {
          const TileRecord& tile = records_[item];
          if (!tile.output || tile.IsUntouched() != untouched) continue;
          visit(i, Output{tasks_[i].launch, tile.root_run, tile.address, tile.raw_magic, tile.box.offset});
        }
      }
    };
    std::multimap<Output, size_t> bystanders;
    for_each_output(true, [&](size_t task, Output output) { bystanders.emplace(std::move(output), task); });
    if (bystanders.empty()) return;
    std::vector<size_t> joined(tasks_.size());  // leads to the last task of each kernel
    std::iota(joined.begin(), joined.end(), 0);
    const auto last_of = [&](size_t task) {
      while (joined[task] != task) task = joined[task] = joined[joined[task]];
      return task;
    };
    for_each_output(false, [&](size_t task, const Output& output) {
      for (auto [other, end] = bystanders.equal_range(output); other != end; ++other) {
        const size_t a = last_of(task);
        const size_t b = last_of(other->second);
        joined[std::min(a, b)] = std::max(a, b);
      }
    });
    for (size_t i = 0; i < tasks_.size(); ++i) {
      if (last_of(i) == i) continue;
      const ReplayedTask items = std::exchange(tasks_[i].items, {});
      tasks_[last_of(i)].items.insert(tasks_[last_of(i)].items.end(), items.begin(), items.end());
    }
    std::erase_if(tasks_, [](const DumpedTask& task) { return task.items.empty(); });
  }

  bool Fits(const TaskGraph& graph) const {
    return std::all_of(tasks_.begin(), tasks_.end(), [&](const DumpedTask& task) {
      const GraphTask* listed = graph.Find(task.id);
      return listed != nullptr && listed->callop == listing_[task.items.front()].parsed.callop;
    });
  }

  void PutPredecessorsFirst(const TaskGraph& graph) {
    std::vector<size_t> order;
    for (size_t begin = 0, end = 0; begin < tasks_.size(); begin = end) {
      while (end < tasks_.size() && tasks_[end].launch == tasks_[begin].launch) ++end;
      AddInDependencyOrder(graph, begin, end, order);
    }
    std::vector<DumpedTask> ordered;
    ordered.reserve(order.size());
    for (const size_t task : order) ordered.push_back(std::move(tasks_[task]));
    tasks_ = std::move(ordered);
  }

  std::vector<ReplayedTask> Take() {
    const auto rank = [&](size_t item) {
      return std::tuple(!!records_[item].output, records_[item].IsRunning(), item);
    };
    constexpr size_t kTasksAtOnce = 256;
    std::vector<ReplayedTask> tasks(tasks_.size());
    ForEachInParallel(tasks.size(), kTasksAtOnce, [&](size_t i) {
      std::ranges::remove_copy_if(tasks_[i].items, std::back_inserter(tasks[i]),
                                  [&](size_t item) { return records_[item].IsUntouched(); });
      std::ranges::sort(tasks[i], {}, rank);
    });
    return tasks;
  }

 private:
  // A task's dumps are listed in the order of its operands. A second launch uses its id again.
  std::vector<DumpedTask> TasksOfGroup(size_t group) const {
    std::vector<DumpedTask> tasks;
    std::unordered_map<TaskId, size_t, HashOfTaskId> open;
    for (size_t item = listing_.GroupBegin(group); item < listing_.GroupEnd(group); ++item) {
      const TileRecord& tile = records_[item];
      if (tile.state == ValueState::kUnread) continue;
      const auto [entry, added] = open.try_emplace(IdOf(tile), tasks.size());
      if (added || listing_[tasks[entry->second].items.back()].parsed.operand >= listing_[item].parsed.operand) {
        entry->second = tasks.size();
        tasks.push_back({{}, tile.time_stamp, tile.root_run, IdOf(tile)});
      }
      DumpedTask& task = tasks[entry->second];
      task.items.push_back(item);
      task.has_untouched |= tile.IsUntouched();
      if (task.number < 0 && tile.golden != nullptr && tile.golden->tie != GoldenTie::kEarlierPass) {
        task.number = tile.golden->number;
      }
    }
    return tasks;
  }

  // Equal ones stay in their order.
  template <typename Key>
  void SortBy(Key key) {
    for (size_t place = 0; place < tasks_.size(); ++place) tasks_[place].place = place;
    SortInParallel(tasks_, [&](const DumpedTask& a, const DumpedTask& b) {
      return std::pair(key(a), a.place) < std::pair(key(b), b.place);
    });
  }

  // The tasks are in order of time. A launch has begun when an id comes again.
  void NumberLaunches() {
    std::pmr::monotonic_buffer_resource arena;
    std::pmr::unordered_map<TaskId, uint32_t, HashOfTaskId> last_launches(tasks_.size(), &arena);
    uint32_t launch = 0;
    for (DumpedTask& task : tasks_) {
      const auto [entry, added] = last_launches.try_emplace(task.id, launch);
      if (!added && entry->second == launch) ++launch;
      task.launch = entry->second = launch;
    }
  }

  // A depth-first search, which also passes through hubs and other tasks without dumps.
  void AddInDependencyOrder(const TaskGraph& graph, size_t begin, size_t end, std::vector<size_t>& order) const {
    struct Step {
      TaskId id;
      size_t ready_task = SIZE_MAX;  // if given, all that this task waits for has been visited
    };
    std::unordered_map<TaskId, size_t, HashOfTaskId> task_of;
    for (size_t i = begin; i < end; ++i) {
      for (const size_t item : tasks_[i].items) task_of[IdOf(records_[item])] = i;
    }
    std::vector<Step> steps;
    for (size_t i = end; i > begin; --i) steps.push_back({tasks_[i - 1].id});
    std::unordered_set<TaskId, HashOfTaskId> visited;
    const auto visit = [&](TaskId id) {
      const GraphTask* task = visited.insert(id).second ? graph.Find(id) : nullptr;
      if (task == nullptr) return;
      for (const uint32_t predecessor : task->predecessors) steps.push_back({{id.seq, predecessor}});
    };
    while (!steps.empty()) {
      const Step step = steps.back();
      steps.pop_back();
      const auto task = task_of.find(step.id);
      if (step.ready_task != SIZE_MAX) {
        order.push_back(step.ready_task);
      } else if (task == task_of.end()) {
        visit(step.id);
      } else if (!visited.contains(step.id)) {
        steps.push_back({step.id, task->second});
        for (const size_t item : tasks_[task->second].items) visit(IdOf(records_[item]));
      }
    }
  }

  const DumpListing& listing_;
  std::span<const TileRecord> records_;
  std::vector<DumpedTask> tasks_;
};

}  // namespace

TaskOrder OrderTasks(const RunInputs& inputs, std::span<const TileRecord> records, size_t begin, size_t end) {
  TaskSorter sorter(inputs.listing, records);
  sorter.Gather(begin, end);
  sorter.SortByProgram();
  const TaskGraph* graph = inputs.task_graph->Get();
  if (graph != nullptr && !sorter.Fits(*graph)) graph = nullptr;
  sorter.JoinMixHalves();
  if (graph != nullptr) sorter.PutPredecessorsFirst(*graph);
  return {sorter.Take(), graph};
}

}  // namespace dumpdiff
