// `inspect` and `export`, which choose their tensors in the same way.
#include <cstdio>

#include "formats/io/output_file.h"
#include "formats/text/strings.h"
#include "pipeline/cli/command.h"
#include "pipeline/model/outcome.h"
#include "pipeline/tools/inspect/inspect.h"

namespace dumpdiff {
namespace {

struct TensorChoice {
  std::string path;
  std::vector<std::string> only;
  std::string dtype;
  std::string shape;

  std::vector<Argument> With(Argument own) {
    Arguments all = {{"FILE", &path, "A tensor file, or a folder of them", "", true},
                     std::move(own),
                     {"--only", &only, "Take only the tensors whose name matches; may be repeated", "GLOB"}};
    for (const Argument& argument : ReadArguments(dtype, shape)) all.push_back(argument);
    return all;
  }

  TensorFile Open() const { return OrRefuse(OpenChosenTensors(path, ReadOptionsOf(dtype, shape), only)); }
};

Command InspectCommand() {
  const auto choice = std::make_shared<TensorChoice>();
  const auto json = std::make_shared<bool>();
  return {"inspect", "Show the header, statistics, corner values and histogram of a tensor file",
          "dumpdiff inspect model.safetensors --only 'layers.0.*'", choice->With({"--json", json.get(), "Print JSON"}),
          [choice, json] {
            const Inspection inspection = (*json ? InspectAsJson : InspectAsText)(choice->path, choice->Open());
            if (std::fputs(inspection.text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
              ThrowWriteError("write to", "the standard output");
            }
            for (const std::string& error : inspection.errors) {
              std::fprintf(stderr, "dumpdiff: error: %s\n", Printable(error).c_str());
            }
            return inspection.errors.empty() ? kExitPassed : kExitTrouble;
          }};
}

Command ExportCommand() {
  const auto choice = std::make_shared<TensorChoice>();
  const auto out = std::make_shared<std::string>();
  return {"export", "Convert a tensor file to .npy or .safetensors",
          "dumpdiff export out.bin out.npy --dtype fp16 --shape 16x64",
          choice->With({"OUT", out.get(), "The .npy or .safetensors file to write", "", true}), [choice, out] {
            const TensorFile file = choice->Open();
            for (const std::string& note : ExportTensors(choice->path, file, *out)) std::puts(note.c_str());
            const size_t count = file.tensors.size();
            std::printf("Wrote %zu %s to %s\n", count, count == 1 ? "tensor" : "tensors", Printable(*out).c_str());
            return kExitPassed;
          }};
}

const CommandRegistration kInspectCommand(60, InspectCommand);
const CommandRegistration kExportCommand(61, ExportCommand);

}  // namespace
}  // namespace dumpdiff
