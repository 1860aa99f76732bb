// --dtype and --shape, for the commands that read any tensor file.
#pragma once

#include <string>
#include <vector>

#include "formats/tensor_files/tensor_file.h"
#include "pipeline/cli/command.h"

namespace dumpdiff {

class ReadArguments {
 public:
  // `own`, followed by the two, which point into this object.
  std::vector<Argument> After(std::vector<Argument> own);
  // Throws if either is not understood.
  ReadOptions Resolve() const;

 private:
  std::string dtype_;
  std::string shape_;
};

}  // namespace dumpdiff
