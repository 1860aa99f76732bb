// An image of up to 256 colours, with just enough drawing for charts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dumpdiff {

struct Colour {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;
};

class Canvas {
 public:
  using Ink = uint8_t;  // an index into the palette

  static constexpr int kLetterWidth = 8;
  static constexpr int kLineHeight = 14;

  // Filled with the first colour.
  Canvas(int width, int height, std::vector<Colour> palette);

  // Both leave out what falls outside the image. (x, y) is the top left corner.
  void Fill(int x, int y, int width, int height, Ink ink);
  // In capitals. The font has letters, digits and some punctuation; anything else becomes '?'.
  void Write(int x, int y, std::string_view text, Ink ink);

  std::string Png() const;

 private:
  int width_;
  int height_;
  std::vector<Colour> palette_;
  std::vector<Ink> pixels_;
};

}  // namespace dumpdiff
