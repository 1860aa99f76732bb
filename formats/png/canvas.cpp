#include "formats/png/canvas.h"

#include <fmt/core.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>

namespace dumpdiff {
namespace {

// Each octal digit is one row of three dots, from the top.
constexpr std::string_view kGlyphNames = "? 0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ.,:%-+_/()[]=>";
constexpr std::array<uint16_t, kGlyphNames.size()> kGlyphs = {
    061202, 000000, 075557, 026227, 071747, 071717, 055711, 074717, 074757, 071122, 075757, 075717, 025755,
    065656, 034443, 065556, 074647, 074644, 034553, 055755, 072227, 011152, 055655, 044447, 057755, 065555,
    025552, 065644, 025563, 065655, 034216, 072222, 055557, 055552, 055775, 055255, 055222, 071247, 000002,
    000024, 002020, 051245, 000700, 002720, 000007, 011244, 012221, 042224, 064446, 031113, 007070, 042124};
constexpr int kDotSize = 2;

}  // namespace

Canvas::Canvas(int width, int height, std::vector<Colour> palette)
    : width_(width), height_(height), palette_(std::move(palette)), pixels_(width * height) {}

void Canvas::Fill(int x, int y, int width, int height, Ink ink) {
  const int left = std::max(x, 0);
  const int count = std::min(x + width, width_) - left;
  for (int row = std::max(y, 0); count > 0 && row < std::min(y + height, height_); ++row) {
    std::fill_n(&pixels_[row * width_ + left], count, ink);
  }
}

void Canvas::Write(int x, int y, std::string_view text, Ink ink) {
  for (const unsigned char letter : text) {
    const size_t number = kGlyphNames.find(static_cast<char>(std::toupper(letter)));
    const uint16_t glyph = kGlyphs[number == std::string_view::npos ? 0 : number];
    for (int dot = 0; dot < 15; ++dot) {
      if ((glyph >> (14 - dot) & 1) != 0) Fill(x + dot % 3 * kDotSize, y + dot / 3 * kDotSize, kDotSize, kDotSize, ink);
    }
    x += kLetterWidth;
  }
}

std::string Canvas::Png() const {
  static_assert(sizeof(Colour) == 3);
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width_;
  image.height = height_;
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = palette_.size();
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string png(size, '\0');
  if (png_image_write_to_memory(&image, png.data(), &size, 0, pixels_.data(), 0, palette_.data()) == 0) {
    throw std::runtime_error(fmt::format("cannot encode a picture: {}", image.message));
  }
  return png.substr(0, size);
}

}  // namespace dumpdiff
