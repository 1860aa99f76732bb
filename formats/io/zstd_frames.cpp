#include "formats/io/zstd_frames.h"

#include <zstd.h>

#include <memory>
#include <stdexcept>

#include "formats/core/scratch.h"

namespace dumpdiff {
namespace {

constexpr int kCompressionLevel = 1;
// A row repeats long stretches of the rows just before it. These find them a fifth sooner than the level's own.
constexpr int kShortestMatch = 7;
constexpr int kHashBits = 12;
constexpr size_t kMaxCompressedLineBytes = size_t{256} << 20;

struct ContextFreer {
  void operator()(ZSTD_CCtx* context) const { ZSTD_freeCCtx(context); }
  void operator()(ZSTD_DCtx* context) const { ZSTD_freeDCtx(context); }
};

}  // namespace

std::string CompressFrame(std::string_view text) {
  if (text.empty()) return {};
  thread_local const std::unique_ptr<ZSTD_CCtx, ContextFreer> kContext(ZSTD_createCCtx());
  if (!kContext) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_minMatch, kShortestMatch);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_hashLog, kHashBits);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_checksumFlag, 1);
  const size_t room = ZSTD_compressBound(text.size());
  const Scratch frame(room);
  const size_t size = ZSTD_compress2(kContext.get(), frame.Data(), room, text.data(), text.size());
  if (ZSTD_isError(size) != 0) throw std::runtime_error(fmt::format("cannot compress: {}", ZSTD_getErrorName(size)));
  return std::string(AsText({frame.Data(), size}));
}

Result<std::string> InflateFrame(std::string_view frame, size_t most_bytes) {
  if (frame.empty()) return {};
  const uint64_t stated = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (stated > most_bytes) return Fail("a zstd frame is damaged, or holds more than {} bytes", most_bytes);
  thread_local const std::unique_ptr<ZSTD_DCtx, ContextFreer> kContext(ZSTD_createDCtx());
  if (!kContext) throw std::bad_alloc();
  std::string text(stated, '\0');
  const size_t size = ZSTD_decompressDCtx(kContext.get(), text.data(), text.size(), frame.data(), frame.size());
  if (ZSTD_isError(size) != 0) return Fail("damaged zstd data: {}", ZSTD_getErrorName(size));
  return text;
}

Status ForEachCompressedLine(Bytes frames, const std::function<Status(std::string_view)>& visit) {
  const std::unique_ptr<ZSTD_DCtx, ContextFreer> context(ZSTD_createDCtx());
  if (!context) throw std::bad_alloc();
  ZSTD_inBuffer input{frames.data(), frames.size(), 0};
  std::string pending;
  for (size_t wanted = 0; input.pos < input.size || wanted != 0;) {
    const size_t kept = pending.size();
    if (kept > kMaxCompressedLineBytes) return Fail("a line is longer than {} MiB", kMaxCompressedLineBytes >> 20);
    pending.resize(kept + ZSTD_DStreamOutSize());
    ZSTD_outBuffer output{pending.data() + kept, pending.size() - kept, 0};
    wanted = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(wanted) != 0) return Fail("damaged zstd data: {}", ZSTD_getErrorName(wanted));
    if (wanted != 0 && input.pos == input.size && output.pos < output.size) return Fail("the zstd data is cut short");
    pending.resize(kept + output.pos);
    size_t begin = 0;
    for (size_t end = pending.find('\n', kept); end != std::string::npos; end = pending.find('\n', begin)) {
      if (Status visited = visit(std::string_view(pending).substr(begin, end - begin)); !visited) return visited;
      begin = end + 1;
    }
    pending.erase(0, begin);
  }
  return pending.empty() ? Status{} : visit(pending);
}

}  // namespace dumpdiff
