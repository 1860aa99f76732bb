#include "formats/io/folder_walk.h"

#include <tbb/parallel_for_each.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

namespace dumpdiff {
namespace {

struct WalkStep {
  std::string relative;
  std::vector<FolderId> above;
};

void ListInto(WalkedFolder& folder, bool tries_broken_links) {
  const auto add = [&](std::string_view name, bool is_folder) {
    (is_folder ? folder.subfolders : folder.files).emplace_back(name);
  };
  folder.listed = Directory(folder.path).List(add, tries_broken_links ? &folder.subfolders : nullptr);
  std::sort(folder.subfolders.begin(), folder.subfolders.end());
}

}  // namespace

bool WalkFolders(const std::string& root, const WalkOptions& options, const std::function<void(WalkedFolder&)>& visit) {
  const FolderId skipped = options.skipped.empty() ? FolderId() : IdOfFolder(options.skipped);
  std::atomic<bool> came_to_skipped = false;
  const auto enter = [&](WalkStep step, const auto& go_on) {
    WalkedFolder folder{step.relative.empty() ? root : JoinPath(root, step.relative), step.relative};
    const FolderId id = options.deepest && options.skipped.empty() ? FolderId() : IdOfFolder(folder.path);
    if (id == skipped && id != FolderId() && !step.above.empty()) return came_to_skipped.store(true);
    folder.circular = !options.deepest && id != FolderId() && std::ranges::count(step.above, id) > 0;
    if (options.enters && !options.enters(step.above.empty() ? FolderId() : step.above.back(), id)) return;
    folder.id = id;
    if (!folder.circular) ListInto(folder, options.tries_broken_links);
    visit(folder);
    if (options.deepest == std::ssize(step.above)) return;
    step.above.push_back(id);
    // The subfolders are added backwards, because the last one added is entered first.
    for (size_t i = folder.subfolders.size(); i-- > 0;) {
      go_on(WalkStep{JoinPath(step.relative, folder.subfolders[i]), step.above});
    }
  };
  std::vector<WalkStep> waiting(1);
  if (options.parallel) {
    tbb::parallel_for_each(waiting, [&](WalkStep step, tbb::feeder<WalkStep>& feeder) {
      enter(std::move(step), [&](WalkStep next) { feeder.add(std::move(next)); });
    });
  }
  while (!options.parallel && !waiting.empty()) {
    WalkStep step = std::move(waiting.back());
    waiting.pop_back();
    enter(std::move(step), [&](WalkStep next) { waiting.push_back(std::move(next)); });
  }
  return came_to_skipped;
}

// Folders that link to each other lie on exponentially many paths. So each is entered once at first, and only if some
// were reached twice are all paths followed that lead to something.
Result<bool> SearchFolders(const std::string& root, const std::string& skipped,
                           const std::function<bool(WalkedFolder&)>& look, const std::function<void()>& forget) {
  std::mutex mutex;
  std::map<FolderId, std::vector<FolderId>> parents;
  std::vector<FolderId> fruitful;
  size_t links = 0;
  WalkOptions options{.skipped = skipped, .tries_broken_links = true, .parallel = true};
  options.enters = [&](FolderId above, FolderId folder) {
    const std::lock_guard lock(mutex);
    parents[folder].push_back(above);
    const bool is_known = folder != FolderId() && parents[folder].size() > 1;
    links += is_known ? 1 : 0;
    return !is_known;
  };
  const bool came_to_skipped = WalkFolders(root, options, [&](WalkedFolder& folder) {
    if (!look(folder)) return;
    const std::lock_guard lock(mutex);
    fruitful.push_back(folder.id);
  });
  if (links == 0) return came_to_skipped;

  std::set<FolderId> wanted;
  for (size_t i = 0; i < fruitful.size(); ++i) {
    const FolderId folder = fruitful[i];
    if (wanted.insert(folder).second) fruitful.insert(fruitful.end(), parents[folder].begin(), parents[folder].end());
  }
  const size_t most_paths = 100000 + 64 * (wanted.size() + links);
  std::atomic<size_t> paths = 0;
  options.enters = [&](FolderId /*above*/, FolderId folder) {
    return wanted.contains(folder) && ++paths <= most_paths;
  };
  forget();
  WalkFolders(root, options, [&](WalkedFolder& folder) { return !folder.circular && look(folder); });
  if (paths > most_paths) return Fail("{}: links between its folders make more than {} paths", root, most_paths);
  return came_to_skipped;
}

}  // namespace dumpdiff
