#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

#include "formats/io/child_process.h"
#include "formats/io/cpu_quota.h"
#include "formats/io/folder_walk.h"
#include "formats/io/input_file.h"
#include "formats/io/listing_parts.h"
#include "formats/io/page_dropper.h"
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

// Folders 0, 1, ... that all link to each other.
void MakeClique(const TempDir& dir, int folders) {
  for (int from = 0; from < folders; ++from) {
    dir.Write(fmt::format("root/{}/file", from), "");
    for (int to = 0; to < folders; ++to)
      std::filesystem::create_directory_symlink(fmt::format("../{}", to), dir / fmt::format("root/{}/to{}", from, to));
  }
}

TEST(FolderSearch, FollowsEveryPathToAFindButNoneThroughBarrenFolders) {
  const TempDir dir;
  MakeClique(dir, 20);
  dir.Write("root/task/find/file", "");
  std::filesystem::create_directory_symlink("task", dir / "root/alias");
  std::mutex mutex;
  std::set<std::string> found;
  int looks = 0;
  const auto look = [&](WalkedFolder& folder) {
    const std::lock_guard lock(mutex);
    ++looks;
    return folder.relative.ends_with("/find") && found.insert(folder.relative).second;
  };
  EXPECT_TRUE(SearchFolders(dir / "root", "", look, [&] { found.clear(); }).has_value());
  EXPECT_THAT(found, ::testing::ElementsAre("alias/find", "task/find"));
  EXPECT_LT(looks, 30);
}

TEST(FolderSearch, RefusesLinksThatMakeExponentiallyManyPaths) {
  const TempDir dir;
  MakeClique(dir, 12);
  const Result<bool> searched = SearchFolders(
      dir / "root", "", [](WalkedFolder&) { return true; }, [] {});
  EXPECT_THAT(searched.error().message, ::testing::HasSubstr("links between its folders"));
}

// An anonymous page that was dropped reads as zeros.
TEST(ListingParts, HoldEveryNameOnceAndDoNotFitIfOneIsLeftOut) {
  const TempDir dir;
  const std::string original = dir.Write("original", "");
  std::multiset<std::string> expected = {".", "..", "original"};
  for (int number = 0; number < 5000; ++number)
    std::filesystem::create_hard_link(original, dir / *expected.insert(std::string(150, 'a') + std::to_string(number)));
  const Directory folder(dir.Path());
  EXPECT_EQ(CountListingParts(folder, 1), 1);
  if (CountListingParts(folder, 3) == 1) GTEST_SKIP() << "the temporary folder is not on ext4";
  std::vector<ListingPart> parts;
  std::multiset<std::string> found;
  for (size_t number = 0; number < 3; ++number) {
    const ListingPart& part = parts.emplace_back(ListPart(folder, number, 3));
    EXPECT_GT(part.names.size(), 1000);
    for (const std::string_view name : part.names) found.emplace(name);
  }
  EXPECT_TRUE(FitTogether(parts));
  EXPECT_TRUE(found == expected);
  parts.erase(parts.begin() + 1);
  EXPECT_FALSE(FitTogether(parts));
}

TEST(PageDropper, DropsWholeBlocksOfTheCacheAndLeavesFewMapped) {
  constexpr size_t kMib = size_t{1} << 20;
  constexpr size_t kMibs = 200;
  auto* marks =
      static_cast<uint8_t*>(mmap(nullptr, kMibs * kMib, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (size_t i = 0; i < kMibs; ++i) marks[i * kMib] = 1;
  const Bytes mapping = std::as_bytes(std::span(marks, (kMibs - 1) * kMib));
  PageDropper dropper(mapping);
  dropper.DropNow(mapping.subspan(3 * kMib + 5, 10));
  EXPECT_THAT((std::array{marks[kMib], marks[2 * kMib], marks[3 * kMib], marks[4 * kMib]}),
              ::testing::ElementsAre(1, 0, 0, 1));
  for (size_t i = 0; i < kMibs - 1; ++i) dropper.DropSoon(mapping.subspan(i * 37 % (kMibs - 1) * kMib + 7, 1));
  size_t left = 0;
  for (size_t i = 0; i < kMibs - 1; ++i) left += marks[i * kMib];
  EXPECT_LE(left, 24);
  dropper.DropNow(mapping.last(1));
  EXPECT_EQ(marks[(kMibs - 1) * kMib], 1) << "it lies behind the mapping";
  munmap(marks, kMibs * kMib);
}

TEST(CpuQuota, IsTheLeastOfTheGroupAndItsParentsRoundedUp) {
  const TempDir dir;
  EXPECT_EQ(CoresOfQuota(dir.Path()), std::nullopt);
  dir.Write("proc/self/cgroup", "0::/pods/one\n");
  dir.Write("proc/self/mountinfo",
            "30 1 8:1 / / rw - ext4 /dev/a rw\n35 30 0:30 / /cg rw shared:9 - cgroup2 cgroup2 rw\n");
  dir.Write("cg/pods/one/cpu.max", "max 100000\n");
  EXPECT_EQ(CoresOfQuota(dir.Path()), std::nullopt);
  dir.Write("cg/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(CoresOfQuota(dir.Path()), 3);
  dir.Write("cg/pods/one/cpu.max", "1000 100000\n");
  EXPECT_EQ(CoresOfQuota(dir.Path()), 1);
}

TEST(CpuQuota, OfVersion1IsFoundWhereAContainerMountsOnlyItsOwnGroup) {
  const TempDir dir;
  dir.Write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  dir.Write("proc/self/mountinfo",
            "35 30 0:30 /other /set ro - cgroup cgroup rw,cpuset\n"
            "36 30 0:31 /docker/abc /cg ro - cgroup cgroup rw,cpu,cpuacct\n");
  dir.Write("cg/cpu.cfs_period_us", "50000\n");
  dir.Write("cg/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(CoresOfQuota(dir.Path()), std::nullopt);
  dir.Write("cg/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(CoresOfQuota(dir.Path()), 4);
}

TEST(Descriptors, TheirTableGrowsAndNoneStaysOpen) {
  const auto count_open = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  const auto before = count_open();
  GrowDescriptorTable();
  EXPECT_EQ(count_open(), before);
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "FDSize:";) continue;
  size_t size = 0;
  status >> size;
  EXPECT_GE(size, std::min<size_t>(MostDescriptors(), 4096));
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

TEST(InputFiles, ThatAreReadTogetherMustBeSmallAndOfTheirSize) {
  const TempDir dir;
  dir.Write("a", "1234");
  dir.Write("b", "56");
  dir.Write("large", "123456789");
  dir.Write("folder/inside", "");
  ASSERT_EQ(mkfifo((dir / "pipe").c_str(), 0600), 0);
  const Directory folder(dir.Path());
  std::vector<ExpectedFile> files = {
      {&folder, "a", 4},     {&folder, "a", 3},      {&folder, "a", 5},    {},
      {&folder, "large", 9}, {&folder, "folder", 4}, {&folder, "pipe", 4}, {&folder, "absent", 4},
      {&folder, "b", 2}};
  ReadTogether(files, {.read_limit = 8});
  std::string found;
  for (const ExpectedFile& file : files) found += file.content ? AsText(file.content->Content()) : "-";
  EXPECT_EQ(found, "1234-------56");
}

TEST(InputFiles, AreFollowedByTheZerosAskedForWhereverTheyEndInAPage) {
  constexpr size_t kPadding = 64;
  const TempDir dir;
  const size_t page = getpagesize();
  for (const size_t size : {page - kPadding, page - kPadding + 1, page - 1, page, page + 1}) {
    dir.Write("file", std::string(size, 'x'));
    for (const size_t read_limit : {size_t{0}, 2 * page}) {
      const auto file = InputFile::Open(dir / "file", {.read_limit = read_limit, .padding = kPadding}).value();
      EXPECT_EQ(AsText({file->Content().data() + size - 1, 1 + kPadding}), 'x' + std::string(kPadding, '\0')) << size;
      EXPECT_TRUE(file->CheckIntact());
    }
  }
}

}  // namespace
}  // namespace dumpdiff::testing
