#pragma once

#include <random>
#include <vector>

#include "pipeline/tools/demo/run_writer.h"

namespace dumpdiff::testing {

inline std::vector<double> NormalValues(size_t count, uint64_t seed, double spread = 1) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  std::vector<double> values(count);
  for (double& value : values) value = spread * normal(random);
  return values;
}

template <typename Change>
std::vector<double> Mapped(std::vector<double> values, Change change) {
  for (double& value : values) value = change(value);
  return values;
}

}  // namespace dumpdiff::testing
