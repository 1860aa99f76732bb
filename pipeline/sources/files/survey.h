// The tensors that a file or a folder holds, found from the first bytes of each file and from tables of contents.
//
// A tensor is named after its place, without extensions, so that formats do not matter: layer/q.npy and the array q
// in layer.npz are both "layer/q".
#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/tensor_files/msprobe_calls.h"
#include "formats/tensor_files/tensor_file.h"
#include "pipeline/model/keys.h"

namespace dumpdiff {

// What the recorder says besides the tensors.
struct RecorderFacts {
  std::vector<std::shared_ptr<const RecordedItem>> items;  // by entry
  TextByCall source_lines;
  uint64_t ranks = 0;  // of the run, if it is known
};

struct SurveyedFile {
  std::string relative;                           // empty if the root is this file
  std::string stem;                               // what the names of its tensors begin with
  std::string problem;                            // why it cannot be read; it then stands for one tensor
  std::vector<std::string> names;                 // in the file; none if its format holds one unnamed tensor
  std::string_view format;                        // empty if it is no tensor file
  std::shared_ptr<const RecorderFacts> recorder;  // only of msprobe's files and our own recordings
  std::vector<std::string> parts;                 // of an index: the files beside it that it answers for
  std::string real_name;                          // of a CANN dump whose name was too long for the file system

  std::string Name() const { return real_name.empty() ? relative.substr(relative.rfind('/') + 1) : real_name; }
  bool HoldsOne() const { return names.size() <= 1; }
};

struct SurveyedTensor {
  std::string name;
  uint32_t file = 0;
  uint32_t entry = 0;
};

struct Survey {
  std::string root;
  std::vector<SurveyedFile> files;
  std::vector<SurveyedTensor> tensors;  // in the order of recording where that is known, else by name
  std::vector<std::string> warnings;
  bool in_recording_order = false;
  std::string left_out_of_stems;  // "port." of port.rank0.safetensors, where the root was given as port.safetensors

  std::string PathOf(const SurveyedFile& file) const;
  // Null unless msprobe describes it.
  std::shared_ptr<const RecordedItem> ItemOf(const SurveyedTensor& tensor) const;
};

// A survey of each root. They are made together, since a file on one side may settle what one on another side is. Fails
// if a root does not exist. The folder `skipped` is not entered.
Result<std::vector<Survey>> SurveyRoots(std::span<const std::string> roots, const ReadOptions& options,
                                        const std::string& skipped = "");

// Pairs tensors by name, and two files of one tensor each by their place. Goldens that an unreadable file might have
// answered are left out, so that such a file costs one row.
std::vector<Pairing> PairSurveys(const Survey& golden, const Survey& tested);

}  // namespace dumpdiff
