#include "pipeline/sources/attention/heat_maps.h"

#include <algorithm>
#include <cmath>

#include "formats/io/directory.h"
#include "formats/io/output_file.h"
#include "formats/png/canvas.h"

namespace dumpdiff {
namespace {

using Ink = Canvas::Ink;

constexpr size_t kPanelsDrawn = 16;
constexpr size_t kPanelsOnPage = 8;
constexpr int kPanelColumns = 4;
constexpr int kPanelSide = 256;
constexpr int kMargin = 16;
constexpr int kLine = Canvas::kLineHeight;
constexpr int kHeadingHeight = kMargin + 3 * kLine;
constexpr int kPictureWidth = kMargin + kPanelColumns * (kPanelSide + kMargin);

// A later ink is a worse error, so the worst of several elements has the largest ink.
constexpr Ink kBlack = 1;
constexpr Ink kFirstGreen = 2;
constexpr int kGreens = 5;
constexpr Ink kFirstRed = kFirstGreen + kGreens;
constexpr int kReds = 8;
constexpr Ink kNotFinite = kFirstRed + kReds;

Canvas TitledCanvas(int height, const std::string& title, const std::string& totals) {
  Canvas canvas(kPictureWidth, height,
                {{255, 255, 255},
                 {0, 0, 0},
                 {234, 246, 230},
                 {199, 232, 192},
                 {158, 214, 154},
                 {112, 192, 120},
                 {62, 164, 90},
                 {250, 150, 120},
                 {247, 122, 94},
                 {240, 92, 68},
                 {226, 62, 48},
                 {204, 36, 34},
                 {176, 22, 26},
                 {142, 12, 20},
                 {104, 0, 14},
                 {90, 40, 190}});
  canvas.Write(kMargin, kMargin, title, kBlack);
  canvas.Write(kMargin, kMargin + kLine, totals, kBlack);
  return canvas;
}

struct ErrorScale {
  double threshold;
  double top;

  // The rule decides between green and red, because near zero a large relative error may pass.
  Ink InkOf(const ElementError& error) const {
    const auto step = [](double share, int steps) {
      return static_cast<int>(std::clamp(share * steps, 0.0, steps - 1.0));
    };
    if (!error.fails) return kFirstGreen + step(error.relative / threshold, kGreens);
    if (!std::isfinite(error.absolute)) return kNotFinite;
    return kFirstRed + step((error.relative - threshold) / (top - threshold), kReds);
  }
};

// A pixel that covers several elements shows the worst, so that no failure is lost.
void DrawPanel(const FailureMap& map, const Panel& panel, const ErrorScale& scale, int left, int top, Canvas& canvas) {
  const int64_t rows = map.Sequences()[panel.batch].length;
  const int64_t columns = map.RowSize();
  const int64_t down = std::min<int64_t>(rows, kPanelSide);
  const int64_t across = std::min<int64_t>(columns, kPanelSide);
  std::vector<Ink> cells(down * across);
  for (int64_t row = 0; row < rows; ++row) {
    const std::vector<ElementError> errors = map.ErrorsOf(panel.batch, panel.head, row);
    for (int64_t column = 0; column < columns; ++column) {
      Ink& cell = cells[row * down / rows * across + column * across / columns];
      cell = std::max(cell, scale.InkOf(errors[column]));
    }
  }
  canvas.Write(left, top,
               fmt::format("batch {}, head {}: {:.1f}%", panel.batch, panel.head, 100 * panel.totals.Ratio()), kBlack);
  top += kLine;
  canvas.Fill(left - 1, top - 1, kPanelSide + 2, kPanelSide + 2, kBlack);
  for (int y = 0; y < kPanelSide; ++y) {
    for (int x = 0; x < kPanelSide; ++x) {
      canvas.Fill(left + x, top + y, 1, 1, cells[y * down / kPanelSide * across + x * across / kPanelSide]);
    }
  }
  canvas.Write(left, top + kPanelSide + 4, fmt::format("S {} down, D {} across", rows, columns), kBlack);
}

void DrawScale(const ErrorScale& scale, int top, Canvas& canvas) {
  constexpr int kSwatch = 48;
  const auto left_of = [](int ink) { return kMargin + (ink - kFirstGreen + (ink == kNotFinite ? 2 : 0)) * kSwatch; };
  for (int ink = kFirstGreen; ink <= kNotFinite; ++ink) canvas.Fill(left_of(ink), top, kSwatch, kLine, ink);
  canvas.Fill(left_of(kFirstRed) - 1, top - 2, 2, kLine + 4, kBlack);
  top += kLine + 4;
  canvas.Write(left_of(kFirstGreen), top, "0", kBlack);
  canvas.Write(left_of(kFirstRed), top, fmt::format("{:.3g}", scale.threshold), kBlack);
  canvas.Write(left_of(kNotFinite - 1), top, fmt::format("{:.3g}", scale.top), kBlack);
  canvas.Write(left_of(kNotFinite), top, "not finite", kBlack);
}

}  // namespace

HeatMaps::HeatMaps(const FailureMap& map, std::string title, double threshold)
    : map_(map), title_(std::move(title)), threshold_(threshold > 0 ? threshold : 0.005), panels_(map.WorstPanels()) {
  FailureGroup all;
  double largest = 0;
  for (const Panel& panel : panels_) {
    all.Add(panel.totals);
    largest = std::max(largest, panel.max_relative);
  }
  top_of_scale_ = std::max(1.05 * largest, 3 * threshold_);
  totals_ =
      fmt::format("{} / {} fail ({:.4f}%), max rel {:.6g}", all.failures, all.elements, 100 * all.Ratio(), largest);
  panels_.resize(std::min(panels_.size(), kPanelsDrawn));
}

std::string HeatMaps::Page(std::span<const Panel> panels) const {
  constexpr int kPanelHeight = kPanelSide + 3 * kLine;
  const int count = static_cast<int>(panels.size());
  const int bottom = kHeadingHeight + (count + kPanelColumns - 1) / kPanelColumns * kPanelHeight;
  const ErrorScale scale{threshold_, top_of_scale_};
  Canvas canvas = TitledCanvas(bottom + 2 * kLine + kMargin, title_, totals_);
  for (int i = 0; i < count; ++i) {
    DrawPanel(map_, panels[i], scale, kMargin + i % kPanelColumns * (kPanelSide + kMargin),
              kHeadingHeight + i / kPanelColumns * kPanelHeight, canvas);
  }
  DrawScale(scale, bottom, canvas);
  return canvas.Png();
}

std::string HeatMaps::PassRates() const {
  constexpr int kSlot = (kPictureWidth - 2 * kMargin) / kPanelsDrawn;
  constexpr int kFloor = kHeadingHeight + kLine + kPanelSide;
  Canvas canvas = TitledCanvas(kFloor + 2 * kLine + kMargin, title_ + ": pass rate", totals_);
  int left = kMargin;
  for (const Panel& panel : panels_) {
    const double rate = 1 - panel.totals.Ratio();
    const int height = std::max(2, static_cast<int>(rate * kPanelSide));
    canvas.Fill(left, kFloor - height, kSlot - 8, height, panel.totals.failures == 0 ? kFirstRed - 1 : kFirstRed + 3);
    canvas.Write(left, kFloor - height - kLine, fmt::format("{:.2f}%", std::floor(1e4 * rate) / 100), kBlack);
    canvas.Write(left, kFloor + 4, fmt::format("b {}", panel.batch), kBlack);
    canvas.Write(left, kFloor + 4 + kLine, fmt::format("h {}", panel.head), kBlack);
    left += kSlot;
  }
  return canvas.Png();
}

std::string HeatMaps::Overview() const {
  return Page({panels_.data(), std::min<size_t>(panels_.size(), kPanelColumns)});
}

void HeatMaps::WriteFiles(const std::string& stem) const {
  CreateFolder(ParentPath(stem));
  for (size_t first = 0; first < panels_.size(); first += kPanelsOnPage) {
    ReplaceFile(fmt::format("{}_heatmap_p{}.png", stem, first / kPanelsOnPage + 1),
                Page({&panels_[first], std::min(panels_.size() - first, kPanelsOnPage)}));
  }
  ReplaceFile(stem + "_passrate.png", PassRates());
}

}  // namespace dumpdiff
