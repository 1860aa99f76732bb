#include <algorithm>
#include <array>
#include <stdexcept>

#include "formats/core/element_codec.h"
#include "formats/io/output_file.h"
#include "formats/io/zstd_frames.h"
#include "formats/pypto/dump_file.h"
#include "formats/pypto/profile.h"
#include "formats/pypto/task_graph.h"
#include "formats/tensor_files/cann_dump.h"
#include "formats/tensor_files/format_table.h"
#include "formats/tensor_files/text_tensor.h"
#include "formats/text/csv_reader.h"
#include "formats/text/csv_writer.h"
#include "formats/text/strings.h"
#include "formats/tuning/tune_map.h"
#include "pipeline/history/changes.h"
#include "pipeline/judge/rulebook.h"
#include "pipeline/output/history_file.h"
#include "pipeline/sources/attention/backend.h"
#include "pipeline/sources/attention/case_geometry.h"
#include "pipeline/sources/attention/case_list.h"
#include "pipeline/sources/pypto/golden_catalog.h"
#include "pipeline/sources/pypto/line_ranking.h"
#include "tests/fuzz/targets.h"

namespace dumpdiff::fuzz {
namespace {

// The fuzzer's own buffer, so that AddressSanitizer sees a read one byte past its end.
struct FileInMemory : InputFile {
  explicit FileInMemory(std::string_view input) { content_ = AsBytes(input); }
};

void ReadBothEnds(const TensorView& view) {
  Require(CheckedElementCount(view.shape).has_value(), "a tensor's shape is within the limits");
  Require(view.strides.size() == view.shape.size(), "each axis has a stride");
  const int64_t count = std::min<int64_t>(view.Count(), 64);
  std::array<std::byte, size_t{64} * 8> gathered{};
  std::array<double, 64> values{};
  if (count == 0) return;
  for (const int64_t first : {int64_t{0}, view.Count() - count}) {
    DecodeElements(view.type, view.Read(first, count, gathered.data()), count, values.data());
  }
}

void ReadTensors(std::string_view format, std::string_view input, const ReadOptions& options = {}) {
  FormatOf({"input", input.substr(0, FileStart::kBytes)});
  const ReaderInput reader{"/nonexistent/input", std::make_shared<FileInMemory>(input), options};
  const Result<TensorFile> file = FormatNamed(format)->read(reader);
  if (!file) return Require(!file.error().message.empty(), "a refusal has a cause");
  for (size_t i = 0; i < std::min<size_t>(file->tensors.size(), 64); ++i) {
    if (const Result<Tensor> tensor = file->tensors[i].load()) ReadBothEnds(tensor->view);
  }
}

Target TensorsIn(std::string_view format) {
  return [format](std::string_view input) {
    ReadTensors(format, input, {.lists_unsaved = input.size() % 2 == 0, .lists_values = input.size() % 3 == 0});
  };
}

// An index and the files that it names.
Target FilesOfIndex(const std::string& name) {
  return [name](std::string_view input) {
    const Result<TensorFile> file = OpenTensorFile(JoinPath(UnpackFiles(input), name));
    for (size_t i = 0; file && i < std::min<size_t>(file->tensors.size(), 16); ++i) {
      if (const Result<Tensor> tensor = file->tensors[i].load()) ReadBothEnds(tensor->view);
    }
  };
}

void TextTensorOfAnyType(std::string_view input) {
  ReadTensors("text", input);
  ReadTensors("text", input, {.dtype = AllTypes()[input.size() % AllTypes().size()].type});
}

void Dump(std::string_view input) {
  const Result<DumpHeader> header = DecodeDumpHeader(AsBytes(input), "0_0_1_2_3_4_5_float_output0.tdump");
  if (!header) return;
  BoxInRawTensor(*header);
  if (const Result<Tensor> tile = DecodeDump({*header, std::make_shared<FileInMemory>(input)}))
    ReadBothEnds(tile->view);
}

void NamesAndNumbers(std::string_view input) {
  ParseDumpName(input);
  ParseCannDumpName(input);
  WithoutCannTime(input);
  Require(ParseCannMapping(AsBytes(input)).has_value(), "a line that is no mapping is passed over");
  ParseShapeText(input);
  ParseElementType(input);
  ParseDouble(input);
  const std::optional<Shape> list = ParseList(input);
  Require(!list || ParseList(ShapeText(*list)) == list, "a list reads back as it is written");
  Require(Printable(Printable(input)) == Printable(input), "printable text stays as it is");
}

void LoopValues(std::string_view input) {
  const Loops loops = ParseLoops(input);
  Require(ParseLoops(LoopsText(loops)) == loops, "loops read back as they are written");
}

void CsvLine(std::string_view input) {
  std::vector<std::string_view> cells;
  if (SplitCsvLine(input, ';', cells)) std::for_each(cells.begin(), cells.end(), CsvCellText);
  CsvWriter writer;
  writer.Text(input);
  writer.Text(input);
  writer.EndRow();
  std::string line = writer.Take();
  line.pop_back();
  Require(SplitCsvLine(line, ',', cells) && cells.size() == 2, "two cells read back as two");
  Require(CsvCellText(cells[0]) == Printable(input), "a cell reads back as it is written");
}

void Index(std::string_view input) {
  const std::string folder = EmptyScratchFolder();
  WriteFile(JoinPath(folder, kIndexFileName), input);
  StageClock clock;
  std::vector<std::string> warnings;
  const Result<GoldenCatalog> catalog = GoldenCatalog::Load(folder, clock, warnings);
  if (!catalog) return;
  for (const Golden& golden : catalog->Operands()) {
    Require(catalog->Index().RowAt(golden.position).has_value(), "a row that was read can be read again");
    catalog->WholeTensor(golden.raw_magic, catalog->LoopSets().at(golden.loops));
  }
}

void ProfileJson(std::string_view input) {
  if (const Result<Profile> profile = Profile::Parse(AsBytes(input))) profile->Find(0, 0, 0);
}

void ProgramJson(std::string_view input) {
  const Result<Program> program = Program::Parse(AsBytes(input), 1);
  Require(program.has_value() == Program::Parse(AsBytes(input), kMaxProgramBytes).has_value(),
          "a program is refused in pieces just if it is refused whole");
  for (int64_t magic = 0; program && magic < 16; ++magic) {
    const ProgramFunction* graph = program->ByMagic(magic);
    const std::optional<CallSite> site = graph != nullptr ? FindCallSite(*program, *graph, 10000) : std::nullopt;
    if (!site) continue;
    LineRanking ranking(Symptom::kScaled);
    for (const bool is_output : {false, true}) ranking.AddWrong(*site, {is_output, 0});
    Require(ranking.Lines(*program).size() >= LinesOf(site->operations).size(), "every line of a call is ranked");
  }
}

void TaskGraphText(std::string_view input) {
  const Result<TaskGraph> graph = TaskGraph::Parse(AsBytes(input));
  const GraphTask* task = graph ? graph->Find({0, 1}) : nullptr;
  for (const uint32_t earlier : task != nullptr ? task->predecessors : std::vector<uint32_t>()) {
    Require(graph->WaitsFor({0, 1}, {0, earlier}), "a task waits for its predecessors");
  }
}

void InterpreterReport(std::string_view input) {
  const Result<InterpreterChecks> checks = InterpreterChecks::Parse(AsBytes(input));
  Require(checks || !checks.error().message.empty(), "a refusal has a cause");
}

void RulesFile(std::string_view input) {
  const auto rules = ParseRules(input, "rules.toml", {}, std::chrono::sys_days(std::chrono::days(20000)));
  if (!rules) return;
  (*rules)->RulingFor("layer3/x", {}, ElementType::kFloat32, ElementType::kFloat16, {});
  (*rules)->Unused();
}

void CaseJson(std::string_view input) {
  const Result<CaseParameters> parameters = ParseCaseParameters(input);
  const Result<CaseShapes> shapes = parameters.and_then(StatedShapes);
  if (!shapes) return;
  const auto view = [](const Shape& shape) { return TensorView::Dense(nullptr, ElementType::kFloat32, shape); };
  const Result<AttentionProblem> problem = MakeProblem(*parameters, view(shapes->q), view(shapes->k), view(shapes->v));
  Require(problem || !problem.error().message.empty(), "a refusal has a cause");
}

void CaseFile(std::string_view input) {
  const std::string path = JoinPath(EmptyScratchFolder(), "base.toml");
  WriteFile(path, input);
  for (const ListedCase& listed : ExpandCaseFiles({path}).value_or(std::vector<ListedCase>())) {
    Require(listed.name.starts_with("test_cases.base/") && listed.name.find("/../") == std::string::npos &&
                !listed.name.ends_with("/.."),
            "a case lies inside the dump folder");
  }
}

// The command is only split into words, never run.
void BackendDefinition(std::string_view input) try {
  Require(input.starts_with(Backend(input, 1).Name()), "a definition starts with the backend's name");
} catch (const Refusal& refusal) {
  Require(*refusal.what() != '\0', "a refusal has a cause");
}

void Tunings(std::string_view input) {
  for (const std::optional<int> generation : {std::optional<int>(), {7}, {8}, {9}, {10}}) {
    if (const Result<TuningCache> cache = ParseTuningCache(AsBytes(input), generation)) TuneMapHeader(*cache);
  }
}

// The input is a record's parts with '~' between them. They are compressed here, so that the fuzzer works on the text.
void HistoryOfARun(std::string_view input) try {
  std::string record;
  for (std::string_view rest = input; !rest.empty();) {
    const std::string frame = CompressFrame(TakeUntil('~', rest));
    record += fmt::format("{}:{}", frame.size(), frame);
  }
  const Result<std::vector<RunHistory>> raw = ParseHistory(input);
  Require(raw || !raw.error().message.empty(), "a refusal has a cause");
  const Baseline baseline{"folder", "", ParseHistory(record).value_or(std::vector<RunHistory>())};
  for (const RunHistory& run : baseline.runs) {
    if (run.nights.back().number >= INT32_MAX - kNightsKept) continue;  // no number is left for a later night
    for (const int64_t later : {0, 1, 29}) {
      ChangeTracker tracker(&baseline, {"run", "", {}, &run}, run.nights.back().number + later, "date");
      if (tracker.MayBeAnotherTry()) tracker.Settle();
      tracker.Classify({{.key = "|a"}, {.verdict = Verdict::kFail}});
      tracker.Classify({{.key = "|b"}, {.verdict = Verdict::kPass}});
      tracker.Finish(true);
      Require(ParseHistory(HistoryRecord(tracker.History())).has_value(), "what is written can be read");
    }
  }
} catch (const Refusal& refusal) {
  Require(*refusal.what() != '\0', "a refusal has a cause");
}

void CompressedLines(std::string_view input) {
  const Status read = ForEachCompressedLine(AsBytes(input), [](std::string_view line) -> Status {
    Require(line.find('\n') == std::string_view::npos, "a line has no line feed");
    return {};
  });
  Require(read || !read.error().message.empty(), "a refusal has a cause");
}

}  // namespace

Targets ParserTargets() {
  return {{"backend", BackendDefinition},
          {"cann", TensorsIn("cann")},
          {"case_json", CaseJson},
          {"case_toml", CaseFile},
          {"checkpoint", FilesOfIndex(".metadata")},
          {"checks", InterpreterReport},
          {"csv", CsvLine},
          {"dump", Dump},
          {"history", HistoryOfARun},
          {"index", Index},
          {"loops", LoopValues},
          {"msprobe", TensorsIn("msprobe")},
          {"names", NamesAndNumbers},
          {"npy", TensorsIn("npy")},
          {"npz", TensorsIn("zip")},
          {"pickle", TensorsIn("torch")},
          {"profile", ProfileJson},
          {"program", ProgramJson},
          {"rules", RulesFile},
          {"safetensors", TensorsIn("safetensors")},
          {"shards", FilesOfIndex("model.safetensors")},
          {"task_graph", TaskGraphText},
          {"text", TextTensorOfAnyType},
          {"torch", TensorsIn("zip")},
          {"tuning", Tunings},
          {"zstd", CompressedLines}};
}

}  // namespace dumpdiff::fuzz
