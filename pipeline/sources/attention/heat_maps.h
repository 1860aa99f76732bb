// Pictures of the relative error: one panel for a head of a batch, positions down and D across, the worst first.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compare/attention/failure_map.h"

namespace dumpdiff {

class HeatMaps {
 public:
  // `map` must outlive this. Errors up to `threshold` are green.
  HeatMaps(const FailureMap& map, std::string title, double threshold);

  // The four worst panels as one PNG.
  std::string Overview() const;
  // <stem>_heatmap_p<page>.png and <stem>_passrate.png, and the folders above them. Throws std::system_error.
  void WriteFiles(const std::string& stem) const;

 private:
  std::string Page(std::span<const Panel> panels) const;
  std::string PassRates() const;

  const FailureMap& map_;
  std::string title_;
  std::string totals_;
  double threshold_;
  double top_of_scale_;
  std::vector<Panel> panels_;
};

}  // namespace dumpdiff
