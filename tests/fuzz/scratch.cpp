#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "formats/io/zstd_frames.h"
#include "formats/text/strings.h"
#include "tests/fuzz/targets.h"

namespace dumpdiff::fuzz {
namespace {

namespace fs = std::filesystem;

struct ScratchFolder {
  fs::path path = fs::temp_directory_path() / fmt::format("dumpdiff-fuzz-{}", getpid());

  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

bool StaysInside(std::string_view name) {
  return !name.empty() && name.size() < 250 && name.front() != '/' && name.find("..") == std::string_view::npos &&
         name.find('\0') == std::string_view::npos;
}

}  // namespace

void Require(bool kept, const char* promise) {
  if (kept) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

std::string EmptyScratchFolder() {
  static const ScratchFolder kFolder;
  fs::remove_all(kFolder.path);
  fs::create_directory(kFolder.path);
  return kFolder.path;
}

std::string UnpackFiles(std::string_view input) {
  constexpr std::string_view kMarker = "\n@@ ";
  const fs::path folder = EmptyScratchFolder();
  for (size_t start = input.find(kMarker); start != std::string_view::npos;) {
    input.remove_prefix(start + kMarker.size());
    const std::string_view name = TakeUntil('\n', input);
    start = input.find(kMarker);
    if (!StaysInside(name)) continue;
    const std::string_view content = input.substr(0, start);
    std::error_code ignored;  // a file may stand where a folder should
    fs::create_directories((folder / name).parent_path(), ignored);
    const bool compress = name.ends_with(".zst") && !content.starts_with("\x28\xB5\x2F\xFD");
    std::ofstream(folder / name) << (compress ? CompressFrame(content) : std::string(content));
  }
  return folder;
}

}  // namespace dumpdiff::fuzz
