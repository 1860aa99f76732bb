// The goldens in one section of the index. Sections are read in parallel, and number their phases and loops themselves.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/core/arena.h"
#include "formats/pypto/index_file.h"
#include "pipeline/sources/pypto/golden.h"

namespace dumpdiff {

// Gives each distinct text a number.
class TextNumbers {
 public:
  uint32_t NumberOf(std::string_view text);
  const std::vector<std::string_view>& Texts() const { return texts_; }

 private:
  std::unordered_map<std::string, uint32_t> numbers_;
  std::vector<std::string_view> texts_;
  uint32_t last_ = 0;
};

class SectionGoldens {
 public:
  // The copies of `unfinished_paths` are also taken from the passes before calls exist.
  Status Add(const IndexRow& row, const std::set<int64_t>& unfinished_paths);

  // An output's golden is the input of its copy, whose row may lie in another section.
  static void LinkOutputsToTheirInputs(std::vector<SectionGoldens>& sections, const IndexFile& index);

  Arena arena;
  TextNumbers phases;
  TextNumbers loops;
  std::vector<Golden> operands;
  std::vector<Golden> whole;
  std::set<uint64_t> mix_halves;  // their hashes
  std::vector<IndexProblem> problems;

 private:
  // A result, which a later row may name as its input.
  struct ProducedFile {
    size_t name_hash;
    const PyptoType* type;
    std::string_view opcode;
    int64_t copied_elements = -1;  // of a copy to the start of a tensor inside the kernel
  };
  struct UnlinkedOutput {
    size_t operand;
    size_t input_hash;
  };

  Result<Golden> GoldenOf(const IndexRow& row, IndexColumn raw_magic_column, bool of_input);
  Result<Golden> OperandOf(const IndexRow& row, GoldenTie tie, bool is_output, GoldenForm form);
  Status AddOperand(const IndexRow& row, GoldenTie tie, bool is_output, GoldenForm form);
  Status AddLooseOperands(const IndexRow& row);
  void NoteResult(const IndexRow& row);
  void Link(size_t operand, const ProducedFile& input);
  void UseWholeFile(Golden& golden, const IndexFile& index);

  std::vector<ProducedFile> produced_;
  std::vector<UnlinkedOutput> unlinked_;  // whose input was not among the rows just before them
  std::vector<size_t> converting_;        // outputs whose copy changes the values
};

}  // namespace dumpdiff
