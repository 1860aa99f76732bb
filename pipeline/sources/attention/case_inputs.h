// Writes the folder of a case from its parameters.
#pragma once

#include <string>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

// Writes case.json, q, k, v and sequences, and for a paged layout k_cache, v_cache and block_table. The values depend
// only on the parameters. Outputs from other parameters are removed, and a folder that a sweep did not write is
// refused. Throws std::system_error if a file cannot be written.
Status WriteCaseInputs(const std::string& folder, const std::string& parameters);

// Removes the tensor files in `folder` whose stem is one of these.
void RemoveTensors(const std::string& folder, const std::vector<std::string>& stems);

}  // namespace dumpdiff
