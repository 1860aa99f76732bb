#include "pipeline/sources/attention/case_folder.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <random>
#include <set>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/tensor_writer.h"
#include "formats/text/strings.h"
#include "pipeline/sources/attention/case_geometry.h"

namespace dumpdiff {
namespace {

constexpr int64_t kValuesFromOneSeed = int64_t{1} << 16;

// The standard fixes the numbers of mt19937_64, but not those of its distributions.
Result<Tensor> RandomInput(std::string_view name, const Shape& shape, std::vector<double> range, double default_bound,
                           const CaseParameters& parameters) {
  if (range.empty()) range = {-default_bound, default_bound};
  if (range.size() != 2 || range[0] > range[1]) return Fail("{}_range must be [low, high]", name);
  const ElementType type = parameters.dtype.value_or(ElementType::kFloat16);
  const int64_t count = ElementCount(shape);
  const size_t bytes = BytesOf(type);
  std::vector<std::byte> elements(count * bytes);
  tbb::parallel_for(int64_t{0}, count, kValuesFromOneSeed, [&](int64_t first) {
    std::mt19937_64 random(StableHash(fmt::format("{} {} {}", name, parameters.seed.value_or(0), first)));
    for (int64_t i = first; i < std::min(first + kValuesFromOneSeed, count); ++i) {
      const double share = static_cast<double>(random() >> 11) * 0x1p-53;
      EncodeElement(type, range[0] + share * (range[1] - range[0]), &elements[i * bytes]);
    }
  });
  return Tensor::Owning(std::move(elements), type, shape);
}

// The table is padded with -1 to a rectangle.
Result<Pages> PlanPages(const CaseParameters& parameters, const AttentionProblem& problem) {
  Pages pages{parameters.block_size.value_or(0), 0, parameters.block_table};
  if (pages.block_size <= 0) return Fail("{} needs a positive block_size", NameOf(parameters.KeyLayout()));
  const int64_t multiple = parameters.KeyLayout() == Layout::kPagedNz ? NzGroup(problem.k.type) : 1;
  if (problem.k.shape[3] % multiple != 0 || problem.v.shape[3] % multiple != 0)
    return Fail("PA_NZ needs a D and a DV that are multiples of {}", multiple);
  const size_t batches = problem.keys.size();
  const bool numbered_here = pages.table.empty();
  if (!numbered_here && pages.table.size() != batches) return Fail("block_table must have {} rows", batches);
  pages.table.resize(batches);
  std::set<int64_t> taken;
  int64_t columns = 0;
  for (size_t batch = 0; batch < batches; ++batch) {
    std::vector<int64_t>& row = pages.table[batch];
    const int64_t needed = (problem.keys[batch].used + pages.block_size - 1) / pages.block_size;
    for (int64_t i = 0; i < needed; ++i) {
      if (numbered_here) row.push_back(pages.blocks);
      if (i >= std::ssize(row) || row[i] < 0 || row[i] >= INT32_MAX || !taken.insert(row[i]).second) {
        return Fail("row {} of block_table must start with {} blocks of its own", batch, needed);
      }
      pages.blocks = std::max(pages.blocks, row[i] + 1);
    }
    columns = std::max(columns, std::ssize(row));
  }
  if (const std::vector<int64_t>& stated = parameters.block_table_shape; !stated.empty()) {
    if (stated.size() != 2 || stated[0] != std::ssize(pages.table) || stated[1] < columns) {
      return Fail("block_table_shape must be [{}, {} or more]", batches, columns);
    }
    columns = stated[1];
  }
  const int64_t size = std::max(problem.k.shape[3], problem.v.shape[3]);
  for (const Shape& shape :
       {Shape{pages.blocks, problem.k.shape[1], pages.block_size, size}, Shape{std::ssize(pages.table), columns, 8}}) {
    if (Status fits = CheckCaseSize(shape); !fits) return Forward(fits);
  }
  for (std::vector<int64_t>& row : pages.table) row.resize(columns, -1);
  return pages;
}

Tensor Int32Tensor(const std::vector<int64_t>& values, Shape shape) {
  std::vector<std::byte> elements(values.size() * sizeof(int32_t));
  for (size_t i = 0; i < values.size(); ++i) StoreAt(&elements[i * sizeof(int32_t)], static_cast<int32_t>(values[i]));
  return Tensor::Owning(std::move(elements), ElementType::kInt32, std::move(shape));
}

// Each sequence's index, start and used length, so that backends need not derive them.
Tensor SequenceTable(const AttentionProblem& problem) {
  std::vector<int64_t> cells;
  for (size_t batch = 0; batch < problem.queries.size(); ++batch) {
    for (const Sequence& one : {problem.queries[batch], problem.keys[batch]}) {
      cells.insert(cells.end(), {one.index, one.start, one.used});
    }
  }
  return Int32Tensor(cells, {std::ssize(problem.queries), 6});
}

Result<std::map<std::string, Tensor>> MakeInputs(const CaseParameters& parameters) {
  const Result<CaseShapes> shapes = StatedShapes(parameters);
  if (!shapes) return Forward(shapes);
  const Result<Tensor> q = RandomInput("q", shapes->q, parameters.q_range, 2, parameters);
  const Result<Tensor> k = RandomInput("k", shapes->k, parameters.k_range, 2, parameters);
  const Result<Tensor> v = RandomInput("v", shapes->v, parameters.v_range, 1, parameters);
  if (!q || !k || !v) return Forward(!q ? q : !k ? k : v);
  const Result<AttentionProblem> problem = MakeProblem(parameters, q->view, k->view, v->view);
  if (!problem) return Forward(problem);
  std::map<std::string, Tensor> inputs = {{"q", *q}, {"k", *k}, {"v", *v}, {"sequences", SequenceTable(*problem)}};
  if (!IsPaged(parameters.KeyLayout())) return inputs;
  const Result<Pages> pages = PlanPages(parameters, *problem);
  if (!pages) return Forward(pages);
  inputs["k_cache"] = ToPaged(k->view, problem->keys, parameters.KeyLayout(), *pages);
  inputs["v_cache"] = ToPaged(v->view, problem->keys, parameters.KeyLayout(), *pages);
  std::vector<int64_t> cells;
  for (const std::vector<int64_t>& row : pages->table) cells.insert(cells.end(), row.begin(), row.end());
  const int64_t rows = std::ssize(pages->table);
  inputs["block_table"] = Int32Tensor(cells, {rows, std::ssize(cells) / std::max<int64_t>(rows, 1)});
  return inputs;
}

Status ClaimFolder(const std::string& folder, const std::string& parameters) {
  CreateFolder(folder);
  const Directory directory(folder);
  const Result<std::string> earlier = ReadFileStart(directory, kCaseFileName, kLargestCaseFile);
  if (earlier && *earlier == parameters) return {};
  bool has_files = false;
  Status listed = directory.List(
      [&](std::string_view name, bool) { has_files |= name == kCaseFileName || !TensorStem(name).empty(); });
  if (!listed) return listed;
  if (has_files && (!earlier || earlier->find(fmt::format("\"{}\"", kWrittenBy)) == std::string::npos)) {
    return Fail("it holds a case that no sweep wrote; choose another --dump_dir");
  }
  RemoveTensors(folder, {"q", "k", "v", "k_cache", "v_cache", "block_table", "cpu_out", "gpu_out", "npu_out", "cpu_lse",
                         "gpu_lse", "npu_lse"});
  ReplaceFile(directory.PathOf(kCaseFileName), parameters);
  return {};
}

}  // namespace

void RemoveTensors(const std::string& folder, const std::vector<std::string>& stems) {
  std::vector<std::string> paths;
  const Status listed = Directory(folder).List([&](std::string_view name, bool) {
    if (std::count(stems.begin(), stems.end(), TensorStem(name)) > 0) paths.push_back(JoinPath(folder, name));
  });
  if (!listed) ThrowWriteError("clear", folder);
  for (const std::string& path : paths) {
    if (unlink(path.c_str()) != 0) ThrowWriteError("remove", path);
  }
}

Status WriteCaseInputs(const std::string& folder, const std::string& parameters) {
  const Result<std::map<std::string, Tensor>> inputs = ParseCaseParameters(parameters).and_then(MakeInputs);
  if (!inputs) return Forward(folder, inputs);
  if (Status claimed = ClaimFolder(folder, parameters); !claimed) return Forward(folder, claimed);
  for (const auto& [stem, tensor] : *inputs) WriteNpy(JoinPath(folder, stem + ".npy"), tensor.view);
  return {};
}

}  // namespace dumpdiff
