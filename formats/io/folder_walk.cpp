#include "formats/io/folder_walk.h"

#include <tbb/parallel_for_each.h>

#include <algorithm>
#include <atomic>

#include "formats/io/directory.h"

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

}  // namespace dumpdiff
