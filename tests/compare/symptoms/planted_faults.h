// One fault for each symptom, and some that have no name.
#pragma once

#include <span>

#include "scene.h"

namespace dumpdiff::testing {

struct FaultRecipe {
  Symptom symptom;
  // Changes `tested`, and `region` where it must. False if the fault does not exist for such a scene.
  bool (*plant)(Scene&);
  std::vector<Symptom> also_true = {};
};

std::span<const FaultRecipe> FaultRecipes();

}  // namespace dumpdiff::testing
