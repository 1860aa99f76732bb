// The least that any comparator must do: list a folder and load every byte of its files, on that many threads.
// Usage: bench_read_floor read|mmap THREADS FOLDER
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <future>
#include <numeric>
#include <vector>

#include "formats/io/descriptor.h"

// With narrow vectors, the adding would make the floor several percent higher than it need be.
#ifdef __x86_64__
#define WITH_WIDEST_VECTORS [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define WITH_WIDEST_VECTORS
#endif

namespace {

WITH_WIDEST_VECTORS uint64_t SumOfWords(const void* data, size_t bytes) {
  const auto* words = static_cast<const uint64_t*>(data);
  return std::accumulate(words, words + bytes / sizeof(uint64_t), uint64_t{0});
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
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(argv[3])) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  std::atomic<size_t> next = 0;
  const auto add_files = [&] {
    uint64_t sum = 0;
    for (size_t i = 0; (i = next++) < paths.size();) sum += SumOfFile(paths[i], mapped);
    return sum;
  };
  std::vector<std::future<uint64_t>> threads(std::stoul(argv[2]));
  for (std::future<uint64_t>& thread : threads) thread = std::async(std::launch::async, add_files);
  uint64_t sum = 0;
  for (std::future<uint64_t>& thread : threads) sum += thread.get();
  fmt::print("{} files, sum {:x}\n", paths.size(), sum);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
