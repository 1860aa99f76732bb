#include <cstdio>

#include "formats/text/strings.h"
#include "pipeline/cli/command.h"
#include "pipeline/engine/flow.h"
#include "pipeline/output/findings_text.h"
#include "pipeline/tools/extract/extract.h"

namespace dumpdiff {
namespace {

int RunExtract(const JobSpec& spec, const std::string& cause) {
  Extract extract;
  WithThreads(spec.threads, [&] { extract = ExtractCause(spec, cause); });
  std::vector<std::string> words = WordsOf(spec, JudgingArguments);
  words.insert(words.begin(), {"dumpdiff", "verify", spec.out.starts_with('-') ? "./" + spec.out : spec.out});
  fmt::print("Wrote {} with their goldens, which show {}\nNext: {}\n",
             Counted(static_cast<int64_t>(extract.dumps), "dump"), extract.headline, Printable(ShellLine(words)));
  std::fflush(stdout);
  for (const std::string& warning : extract.warnings) Complain("warning: " + warning);
  return kExitPassed;
}

Command ExtractCommand() {
  const auto spec = std::make_shared<JobSpec>(JobSpec{.out = ""});
  const auto cause = std::make_shared<std::string>();
  Arguments arguments = OwnArguments(*spec);
  std::erase_if(arguments, [](const Argument& argument) { return argument.name == "--min-coverage"; });
  arguments.push_back({"--cause", cause.get(), "The cause's id, as in summary.json", "ID", true});
  arguments.push_back({"--out", &spec->out, "A new or empty folder", "DIR", true});
  for (const Argument& argument : JudgingArguments(*spec)) arguments.push_back(argument);
  arguments.push_back(ThreadsArgument(spec->threads));
  return {"extract", "Write a small run folder that shows one cause of a PyPTO run",
          "dumpdiff extract output/mlp --cause scaled-1558392017 --out for-the-author", arguments,
          [spec, cause] { return RunExtract(*spec, *cause); }};
}

const CommandRegistration kExtractCommand(55, ExtractCommand);

}  // namespace
}  // namespace dumpdiff
