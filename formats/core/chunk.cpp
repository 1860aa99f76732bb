#include "formats/core/chunk.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace dumpdiff {
namespace {

// A shorter run is not worth a system call.
constexpr size_t kShortestRunCopied = 512;
constexpr size_t kCacheLineBytes = 64;

// A square of 16 bytes a side, which the compiler turns in vector registers.
template <typename Word>
struct Square {
  static constexpr size_t kSide = 16 / sizeof(Word);
  typedef Word Line __attribute__((vector_size(16)));  // NOLINT(modernize-use-using): GCC drops the attribute there

  template <size_t kFirst, size_t... kLanes>
  static Line Interleaved(Line a, Line b, std::index_sequence<kLanes...> /*lanes*/) {
    return Line{(kLanes % 2 == 0 ? a : b)[kFirst + kLanes / 2]...};
  }

  // NOLINTBEGIN(modernize-avoid-c-arrays): as a template's argument, Line would lose its attribute
  static void Transpose(const std::byte* from, size_t from_pitch, std::byte* to, size_t to_pitch) {
    Line lines[kSide];
    for (size_t i = 0; i < kSide; ++i) std::memcpy(&lines[i], from + i * from_pitch, sizeof(Line));
#pragma GCC unroll 4
    for (size_t done = 1; done < kSide; done *= 2) {
      Line next[kSide];
      for (size_t i = 0; i < kSide / 2; ++i) {
        next[2 * i] = Interleaved<0>(lines[i], lines[i + kSide / 2], std::make_index_sequence<kSide>());
        next[2 * i + 1] = Interleaved<kSide / 2>(lines[i], lines[i + kSide / 2], std::make_index_sequence<kSide>());
      }
      for (size_t i = 0; i < kSide; ++i) lines[i] = next[i];
    }
    for (size_t i = 0; i < kSide; ++i) std::memcpy(to + i * to_pitch, &lines[i], sizeof(Line));
  }
  // NOLINTEND(modernize-avoid-c-arrays)
};

struct Runs {
  const std::byte* first;
  size_t pitch;  // in bytes
  size_t count;
  size_t length;
};

// Each run becomes a column. A cache line of a run is used up at once, since runs that lie a power of two apart evict
// each other.
template <typename Word>
void TransposeWords(Runs runs, std::byte* to, size_t to_pitch) {
  constexpr size_t kSide = Square<Word>::kSide;
  constexpr size_t kLine = kCacheLineBytes / sizeof(Word);
  constexpr size_t kBytesAhead = 2 * kCacheLineBytes;
  const auto source = [&](size_t run, size_t row) { return runs.first + run * runs.pitch + row * sizeof(Word); };
  const auto target = [&](size_t run, size_t row) { return to + row * to_pitch + run * sizeof(Word); };
  const size_t whole_runs = runs.count - runs.count % kSide;
  const size_t whole_rows = runs.length - runs.length % kSide;
  for (size_t line = 0; line < whole_rows; line += kLine) {
    // The processor foresees neither the runs nor the rows that they are written to.
    for (size_t row = line + kLine; row < std::min(line + 2 * kLine, whole_rows); ++row)
      Prefetch<CacheLevel::kSecond>(target(0, row), runs.count * sizeof(Word));
    for (size_t run = 0; run < whole_runs; run += kSide) {
      for (size_t i = 0; i < kSide; ++i) __builtin_prefetch(source(run + i, line) + kBytesAhead, 0, 2);
      for (size_t row = line; row < std::min(line + kLine, whole_rows); row += kSide)
        Square<Word>::Transpose(source(run, row), runs.pitch, target(run, row), to_pitch);
    }
  }
  for (size_t run = 0; run < runs.count; ++run) {
    for (size_t row = run < whole_runs ? whole_rows : 0; row < runs.length; ++row)
      std::memcpy(target(run, row), source(run, row), sizeof(Word));
  }
}

// Visits the elements that come first along the last axis and along `along`, each with its byte offset in `to`.
template <typename Visit>
bool ForEachStart(const TensorView& from, const TensorView& to, size_t along, const Visit& visit) {
  TensorView from_starts = from;
  TensorView to_starts = to;
  for (TensorView* starts : {&from_starts, &to_starts}) starts->shape[along] = starts->shape.back() = 1;
  for (int64_t i = 0, count = from_starts.Count(); i < count; ++i) {
    if (!visit(from_starts.Element(i), to_starts.Element(i) - to.data)) return false;
  }
  return true;
}

// A strip of runs at a time, as wide as a few cache lines of the copy. Without a copier, they are read in place.
bool CopyTransposed(const TensorView& view, size_t along, const Storage::Copier& copier, const TensorView& copy,
                    std::byte* to) {
  constexpr size_t kLongestRun = 1024;
  constexpr std::array kByWidth = {TransposeWords<uint8_t>, TransposeWords<uint16_t>, TransposeWords<uint32_t>,
                                   TransposeWords<uint64_t>};
  const size_t bytes = BytesOf(view.type);
  const size_t strip = 4 * kCacheLineBytes / bytes;
  const size_t pitch = view.strides.back() * bytes;
  const size_t to_pitch = copy.strides[along] * bytes;
  const size_t rows = view.shape[along];
  const size_t columns = view.shape.back();
  // The padding keeps the runs out of each other's cache sets.
  const size_t staged_pitch = std::min(rows, kLongestRun) * bytes + kCacheLineBytes;
  const Scratch staged = copier ? Scratch(strip * staged_pitch) : Scratch();
  return ForEachStart(view, copy, along, [&](const std::byte* from, size_t place) {
    for (size_t row = 0; row < rows; row += kLongestRun) {
      for (size_t column = 0; column < columns; column += strip) {
        Runs runs{from + column * pitch + row * bytes, pitch, std::min(strip, columns - column),
                  std::min(kLongestRun, rows - row)};
        for (size_t i = 0; copier && i < runs.count; ++i) {
          if (!copier({runs.first + i * pitch, runs.length * bytes}, staged.Data() + i * staged_pitch)) return false;
        }
        if (copier) runs = {staged.Data(), staged_pitch, runs.count, runs.length};
        kByWidth[std::countr_zero(bytes)](runs, to + place + row * to_pitch + column * bytes, to_pitch);
      }
    }
    return true;
  });
}

}  // namespace

std::optional<size_t> AdjacentAxisOf(const TensorView& view) {
  for (size_t axis = view.shape.size(); axis-- > 0;) {
    if (view.strides[axis] == 1 && view.shape[axis] > 1) return axis;
  }
  return std::nullopt;
}

Chunk::Chunk(const TensorView& view) : view_(view) {
  constexpr int64_t kLeastSideTransposed = 16;
  const size_t bytes = view.Count() * BytesOf(view.type);
  const bool is_dense = view.IsDense();
  const std::optional<size_t> along = is_dense ? std::nullopt : AdjacentAxisOf(view);
  const size_t run = is_dense ? bytes : along ? view.shape[*along] * BytesOf(view.type) : 0;
  const Storage::Copier copier =
      view.storage != nullptr && run >= kShortestRunCopied ? view.storage->CopierFor(bytes, view.Span()) : nullptr;
  const bool is_transposed = along && *along + 1 < view.shape.size();
  if (!copier) window_.emplace(view);
  if (!copier && (!is_transposed || std::min(view.shape[*along], view.shape.back()) < kLeastSideTransposed)) return;
  // Without a gap, the lines of a column would share a few cache sets.
  Shape padded = view.shape;
  if (is_transposed && padded.back() % 256 == 0)
    padded.back() += static_cast<int64_t>(kCacheLineBytes / BytesOf(view.type));
  scratch_ = Scratch(ElementCount(padded) * BytesOf(view.type));
  std::byte* to = scratch_.Data();
  TensorView copy{to, view.type, view.shape, RowMajorStrides(padded)};
  const auto copy_run = [&](const std::byte* from, size_t place) { return copier({from, run}, to + place); };
  if (is_dense        ? copy_run(view.data, 0)
      : is_transposed ? CopyTransposed(view, *along, copier, copy, to)
                      : ForEachStart(view, copy, *along, copy_run))
    copy_ = std::move(copy);
}

}  // namespace dumpdiff
