#include "pipeline/tools/demo/program_writer.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "formats/pypto/program.h"

namespace dumpdiff {

// One function of the program. Each tensor has the magic of the operation that makes it, and an input that of its copy
// less 10000.
class ProgramWriter::Graph {
 public:
  Graph(GraphType type, int64_t magic, uint64_t hash)
      : json({{"graphtype", static_cast<int>(type)},
              {"funcmagic", magic},
              {"hash", std::to_string(hash)},
              {"operations", nlohmann::json::array()}}) {}

  static int64_t TensorOf(int64_t copy_magic, Operand operand) { return copy_magic - (operand.is_output ? 0 : 10000); }

  // `shift` leads from the magics in the leaf to those in this graph.
  void AddOperationsOf(const Call& call, int64_t shift) {
    std::vector<int64_t> loaded;
    for (const Copy& copy : call.copies) {
      if (copy.untouched) continue;
      const int64_t magic = CopyMagicInLeaf(copy.operand) + shift;
      const std::string prefix = copy.reshaping ? "RESHAPE_" : "";
      if (copy.operand.is_output) {
        Add(call.task, call.task.opcode, magic - 1, loaded, call.task.line);
        Add(call.task, prefix + "COPY_OUT", magic, {magic - 1}, 0);
      } else {
        Add(call.task, prefix + "COPY_IN", magic, {TensorOf(magic, copy.operand)}, call.task.line);
        loaded.push_back(magic);
      }
    }
  }

  void AddCall(const Call& call) {
    const SimulatedTask& task = call.task;
    nlohmann::json& operation = json["operations"].emplace_back(
        nlohmann::json{{"opmagic", task.callop}, {"opcode", "CALL"}, {"calleehash", std::to_string(task.func_hash)}});
    // As in PyPTO, the halves of a mix kernel get subgraph numbers that the tile graph does not have.
    operation["subgraphid"] = task.callop + (task.first_half ? 1000000 : 0);
    for (const Copy& copy : call.copies) {
      json["rawtensors"].push_back({{"rawmagic", copy.raw_magic}});
      if (copy.untouched) continue;
      operation[copy.operand.is_output ? "ooperands" : "ioperands"].push_back(
          TensorOf(CopyMagicInTileGraph(task.callop, copy.operand), copy.operand));
    }
  }

  nlohmann::json json;

 private:
  void Add(const SimulatedTask& task, const std::string& opcode, int64_t magic, const std::vector<int64_t>& inputs,
           int64_t line) {
    nlohmann::json operation = {{"opmagic", magic},
                                {"opcode", opcode},
                                {"ioperands", inputs},
                                {"ooperands", {magic}},
                                {"subgraphid", task.first_half.value_or(task.callop)}};
    if (line > 0) operation.update({{"file", kSimulatedSourceFile}, {"line", line}});
    json["operations"].push_back(std::move(operation));
  }
};

void ProgramWriter::AddTask(const SimulatedTask& task, const SimulatedOperands& inputs,
                            const SimulatedOperands& outputs) {
  has_lines_ |= task.line > 0;
  dispatches_[{task.seq, task.id}].callop = task.callop;
  for (const uint32_t earlier : task.waits_for) dispatches_.at({task.seq, earlier}).successors.push_back(task.id);
  if (!call_numbers_.try_emplace(task.callop, calls_.size()).second) return;
  Call& call = calls_.emplace_back(Call{task});
  for (const bool is_output : {false, true}) {
    uint32_t index = 0;
    for (const SimulatedOperand& operand : is_output ? outputs : inputs) {
      call.copies.push_back({{is_output, index++}, operand.raw_magic, operand.reshaping, operand.untouched});
    }
  }
}

std::string ProgramWriter::ProgramText() const {
  constexpr int64_t kRootMagic = kSimulatedPathMagic + 1;
  Graph tile_graph(GraphType::kTileGraph, kSimulatedPathMagic, kSimulatedRootHash - 1);
  tile_graph.json["root_func_magic"] = kRootMagic;
  Graph root(GraphType::kRoot, kRootMagic, kSimulatedRootHash);
  nlohmann::json functions = nlohmann::json::array();
  std::set<uint64_t> kernels;
  for (const Call& call : calls_) {
    tile_graph.AddOperationsOf(call, CopyMagicInTileGraph(call.task.callop, {}) - CopyMagicInLeaf({}));
    root.AddCall(call);
    if (!kernels.insert(call.task.func_hash).second) continue;
    Graph leaf(GraphType::kLeaf, kRootMagic + std::ssize(kernels), call.task.func_hash);
    leaf.AddOperationsOf(call, 0);
    for (const Copy& copy : call.copies) {
      leaf.json[copy.operand.is_output ? "outcasts" : "incasts"].push_back(
          {Graph::TensorOf(CopyMagicInLeaf(copy.operand), copy.operand), nlohmann::json::array()});
    }
    functions.push_back(std::move(leaf.json));
  }
  functions.insert(functions.end(), {std::move(tile_graph.json), std::move(root.json)});
  return nlohmann::json{{"version", "2.0"}, {"functions", std::move(functions)}}.dump(1) + '\n';
}

std::string ProgramWriter::TaskGraphText() const {
  std::string text =
      "seqNo,taskId,rootIndex,rootHash,opmagic,leafIndex,leafHash,coreType,psgId,wrapId,staticSuccCount,successors\n";
  for (const auto& [id, dispatch] : dispatches_) {
    const size_t number = call_numbers_.at(dispatch.callop);
    const SimulatedTask& task = calls_[number].task;
    text += fmt::format("{},{},0,{},{},{},{},0,{},{},{}", id.first, id.second, kSimulatedRootHash, task.callop, number,
                        task.func_hash, number, task.first_half ? int64_t{*task.first_half} : -1,
                        dispatch.successors.size());
    for (const uint32_t successor : dispatch.successors) text += fmt::format(",{}", successor);
    text += '\n';
  }
  return text;
}

}  // namespace dumpdiff
