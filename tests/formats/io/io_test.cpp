#include <gmock/gmock.h>

#include <filesystem>

#include "formats/io/child_process.h"
#include "formats/io/folder_walk.h"
#include "formats/io/recently_used.h"
#include "tests/support/files.h"

namespace dumpdiff::testing {
namespace {

TEST(FolderWalk, FollowsLinksButNoCircleAndLeavesOutWhatItIsToldTo) {
  const TempDir dir;
  for (const char* file : {"root/a/1", "root/out/2", "root/pruned/below/3", "elsewhere/4"}) dir.Write(file, "");
  std::filesystem::create_directory_symlink(dir / "root", dir / "root/a/up");
  std::filesystem::create_directory_symlink(dir / "elsewhere", dir / "root/link");
  std::vector<std::string> seen;
  WalkFolders(dir / "root", {.skipped = dir / "root/out"}, [&](WalkedFolder& folder) {
    seen.push_back(folder.relative + (folder.circular ? " circle" : ""));
    if (folder.relative == "pruned") folder.subfolders.clear();
  });
  EXPECT_THAT(seen, ::testing::ElementsAre("", "a", "a/up circle", "link", "pruned"));
}

TEST(ChildProcess, SaysHowItEnded) {
  EXPECT_EQ(OutputOf({"echo", "$HOME"}).value(), "$HOME\n");
  EXPECT_THAT(OutputOf({"sh", "-c", "echo why >&2; exit 3"}).error().message, ::testing::HasSubstr("why"));
  EXPECT_EQ(RunProcess({"no-such-program"}, STDERR_FILENO).start_error, ENOENT);
  EXPECT_TRUE(RunProcess({"sleep", "600"}, STDERR_FILENO, 0.05).timed_out);
}

TEST(RecentlyUsed, MakesAValueAgainOnlyAfterItWasPushedOut) {
  RecentlyUsed<int, int> by_count(2);
  RecentlyUsed<int, int> by_bytes(100, 5);
  for (RecentlyUsed<int, int>* kept : {&by_count, &by_bytes}) {
    int made = 0;
    std::vector<int> values;
    for (const int key : {1, 2, 1, 3, 1, 2})
      values.push_back(*kept->Get(
          key, [&] { return ++made; }, 2));
    EXPECT_THAT(values, ::testing::ElementsAre(1, 2, 1, 3, 1, 4));
  }
}

}  // namespace
}  // namespace dumpdiff::testing
