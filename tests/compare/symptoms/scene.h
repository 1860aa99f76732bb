// Seeded tensors as a sound kernel would compute them, in which faults can be planted.
#pragma once

#include <random>

#include "compare/symptoms/diagnose.h"

namespace dumpdiff::testing {

enum class Data : uint8_t { kNormal, kRelu, kSoftmax, kConstant, kInteger };

struct Scene {
  // A scene of `size` times the usual number of rows.
  explicit Scene(uint64_t seed, int64_t size = 1);

  int64_t Between(int64_t least, int64_t most) { return std::uniform_int_distribution<int64_t>(least, most)(random); }
  double Uniform(double least, double most) { return std::uniform_real_distribution<double>(least, most)(random); }
  double Normal() { return std::normal_distribution<double>()(random); }
  int64_t Columns() const { return shape.back(); }
  double Rms() const;
  // Other values of the same kind.
  std::vector<double> Drawn();
  void ChooseRegion();
  // The flat indices of the region, in order.
  std::vector<int64_t> Inside() const;

  struct Outcome {
    Diagnosis diagnosis;
    bool passes;
    std::vector<int64_t> changed;  // the elements that are not what the sound kernel gives
  };
  Outcome Judge(const std::string& rule) const;
  std::string Description() const;

  std::mt19937_64 random;
  Data data;
  ElementType type;
  Shape shape;
  double magnitude;
  Region region;
  std::vector<double> exact;
  std::vector<double> sound;   // with the noise of the kernel's arithmetic, before the last rounding
  std::vector<double> tested;  // likewise
};

}  // namespace dumpdiff::testing
