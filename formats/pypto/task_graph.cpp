#include "formats/pypto/task_graph.h"

#include <unordered_set>

#include "formats/io/input_file.h"
#include "formats/text/csv_table.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr int64_t kGraphTaskBits = 0x03FFFFFF;

}  // namespace

Result<TaskGraph> TaskGraph::Parse(Bytes csv) {
  enum Column { kSeq, kTask, kCallop, kSuccessors };
  if (csv.size() > kMaxTaskGraphBytes) return Fail("larger than {} MiB", kMaxTaskGraphBytes >> 20);
  const Result<CsvTableText> table = CsvTableText::Open(AsText(csv), {"seqNo", "taskId", "opmagic", "successors"});
  if (!table) return Forward(table);
  if (!table->IsLast(kSuccessors)) return Fail("the column successors is not the last");
  TaskGraph graph;
  const Status read = table->ForEachLine([&](const std::vector<std::string_view>& cells) -> Status {
    std::vector<int64_t> numbers;
    const auto add = [&](size_t place) -> Status {
      if (place >= cells.size()) return Fail("it is cut off");
      const std::optional<int64_t> number = ParseInteger(cells[place]);
      if (!number) return Fail("'{}' is not an integer", cells[place].substr(0, 40));
      numbers.push_back(*number);
      return {};
    };
    Status added;
    for (const Column column : {kSeq, kTask, kCallop}) {
      if (added) added = add(table->PlaceOf(column));
    }
    for (size_t place = table->PlaceOf(kSuccessors); added && place < cells.size(); ++place) {
      if (!cells[place].empty()) added = add(place);
    }
    if (!added) return added;
    const auto task_at = [&](size_t i) { return static_cast<uint32_t>(numbers[i] & kGraphTaskBits); };
    graph.tasks_[{numbers[kSeq], task_at(kTask)}].callop = static_cast<uint32_t>(numbers[kCallop]);
    for (size_t i = kSuccessors; i < numbers.size(); ++i) {
      graph.tasks_[{numbers[kSeq], task_at(i)}].predecessors.push_back(task_at(kTask));
    }
    return {};
  });
  if (!read) return Forward(read);
  return graph;
}

Result<TaskGraph> TaskGraph::Read(const std::string& path) { return ParseFile(path, Parse); }

const GraphTask* TaskGraph::Find(TaskId id) const {
  const auto found = tasks_.find(id);
  return found == tasks_.end() ? nullptr : &found->second;
}

bool TaskGraph::WaitsFor(TaskId later, TaskId earlier) const {
  if (later.seq != earlier.seq) return later.seq > earlier.seq;
  std::unordered_set<uint32_t> reached;
  for (std::vector<uint32_t> open = {later.task}; !open.empty();) {
    const GraphTask* task = Find({later.seq, open.back()});
    open.pop_back();
    if (task == nullptr) continue;
    for (const uint32_t predecessor : task->predecessors) {
      if (predecessor == earlier.task) return true;
      if (reached.insert(predecessor).second) open.push_back(predecessor);
    }
  }
  return false;
}

}  // namespace dumpdiff
