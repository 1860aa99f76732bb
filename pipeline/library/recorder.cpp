#include <cstdio>
#include <mutex>
#include <set>
#include <stdexcept>

#include "dumpdiff/dumpdiff.h"
#include "formats/io/directory.h"
#include "formats/io/output_file.h"
#include "formats/tensor_files/safetensors.h"
#include "formats/tensor_files/tensor_writer.h"
#include "formats/text/strings.h"
#include "pipeline/library/arguments.h"

namespace dumpdiff {

struct Recorder::State {
  std::string folder;
  std::mutex mutex;
  size_t execution = 0;
  std::set<std::string> names;
  std::vector<std::pair<std::string, Tensor>> tensors;
};

Recorder::Recorder(const std::string& folder) : state_(std::make_unique<State>()) {
  CreateFolder(folder);
  state_->folder = CanonicalPath(folder);  // the program may change its working folder later
  // Writing over a longer recording would leave its last executions among ours.
  bool taken = false;
  const Status listed = Directory(state_->folder).List([&](std::string_view name, bool /*is_folder*/) {
    taken = taken || MatchesGlob("execution_*.safetensors", std::string(name));
  });
  if (!listed) throw std::runtime_error(listed.error().message);
  if (taken) throw std::runtime_error(folder + " already holds a recording; remove it or choose another folder");
}

Recorder::~Recorder() {
  try {
    if (!state_->tensors.empty()) EndExecution();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dumpdiff: the last execution was not recorded: %s\n", error.what());
  }
}

void Recorder::Record(const std::string& name, const Buffer& tensor) {
  if (name.empty() || name == kSafetensorsMetadataKey || Printable(name) != name) {
    throw std::invalid_argument(fmt::format("'{}' cannot name a recorded tensor", Printable(name)));
  }
  const TensorView view = CheckedView(tensor);
  Tensor copy = Tensor::Owning(DenseCopy(view), view.type, view.shape);
  const std::scoped_lock lock(state_->mutex);
  if (!state_->names.insert(name).second) {
    throw std::invalid_argument(fmt::format("'{}' is recorded twice in execution {}", name, state_->execution));
  }
  state_->tensors.emplace_back(name, std::move(copy));
}

std::string Recorder::EndExecution() {
  const std::scoped_lock lock(state_->mutex);
  std::string path = JoinPath(state_->folder, fmt::format("execution_{}.safetensors", state_->execution));
  if (state_->tensors.empty()) throw std::logic_error(path + ": no tensor was recorded in this execution");
  std::vector<NamedView> views;
  views.reserve(state_->tensors.size());
  for (const auto& [name, tensor] : state_->tensors) views.push_back({name, tensor.view});
  WriteSafetensors(path, views);
  state_->tensors.clear();
  state_->names.clear();
  ++state_->execution;
  return path;
}

}  // namespace dumpdiff
