// The least that any comparator must do: list a folder and load every byte of its files, on all cores.
// Usage: bench_read_floor read|mmap THREADS FOLDER
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/parallel_reduce.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>
#include <vector>

#include "formats/io/descriptor.h"

namespace {

uint64_t SumOfWords(const void* data, size_t bytes) {
  const auto* words = static_cast<const uint64_t*>(data);
  return std::reduce(words, words + bytes / sizeof(uint64_t));
}

uint64_t SumOfFile(const std::string& path, bool mapped) {
  const dumpdiff::Descriptor file(open(path.c_str(), O_RDONLY));
  struct stat status {};
  if (fstat(file.Get(), &status) != 0) throw std::system_error(errno, std::generic_category(), path);
  uint64_t sum = 0;
  if (mapped && status.st_size > 0) {
    void* data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.Get(), 0);
    if (data == MAP_FAILED) throw std::system_error(errno, std::generic_category(), path);
    sum = SumOfWords(data, status.st_size);
    munmap(data, status.st_size);
    return sum;
  }
  std::array<uint64_t, size_t{1} << 14> buffer;
  for (ssize_t done = 0, got = 1; done < status.st_size && got > 0; done += got) {
    got = read(file.Get(), buffer.data(), sizeof(buffer));
    sum += SumOfWords(buffer.data(), std::max<ssize_t>(got, 0));
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: bench_read_floor read|mmap THREADS FOLDER");
  const bool mapped = std::string_view(argv[1]) == "mmap";
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, std::stoul(argv[2]));
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(argv[3])) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  const auto add_files = [&](const tbb::blocked_range<size_t>& range, uint64_t sum) {
    for (size_t i = range.begin(); i < range.end(); ++i) sum += SumOfFile(paths[i], mapped);
    return sum;
  };
  fmt::print("{} files, sum {:x}\n", paths.size(),
             tbb::parallel_reduce(tbb::blocked_range<size_t>(0, paths.size()), uint64_t{0}, add_files, std::plus<>()));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
