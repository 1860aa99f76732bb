#include "pipeline/tools/inspect/inspect.h"

#include <set>

#include "formats/tensor_files/format_table.h"
#include "formats/tensor_files/tensor_writer.h"

namespace dumpdiff {
namespace {

Tensor LoadForExport(const TensorEntry& entry) { return OrRefuse(entry.load()); }

void NoteWidening(ElementType read, ElementType stored, std::set<std::string>& notes) {
  if (read != stored) notes.insert(fmt::format("{} widened to {}, without loss", NameOf(read), NameOf(stored)));
}

// The header comes first, so all but the first tensor are loaded twice rather than kept.
void ExportSafetensors(const std::string& path, const TensorFile& file, const std::string& out,
                       std::set<std::string>& notes) {
  const Tensor first = LoadForExport(file.tensors.front());
  const auto load = [&](const TensorEntry& entry) {
    return &entry == &file.tensors.front() ? first : LoadForExport(entry);
  };
  const std::string stem(WithoutTensorExtension(BaseName(path)));
  std::vector<TensorSpec> specs;
  for (const TensorEntry& entry : file.tensors) {
    const Tensor tensor = load(entry);
    specs.push_back({entry.name.empty() ? stem : entry.name, tensor.view.type, tensor.view.shape});
    NoteWidening(tensor.view.type, TypeInSafetensors(tensor.view.type), notes);
  }
  SafetensorsWriter writer(out, std::move(specs));
  for (const TensorEntry& entry : file.tensors) writer.Append(load(entry).view);
  writer.Commit();
}

}  // namespace

std::vector<std::string> ExportTensors(const std::string& path, const TensorFile& file, const std::string& out) {
  const std::string source = CanonicalPath(path);
  const std::string target = CanonicalPath(out);
  if (PathExists(out) && (target == source || target.starts_with(JoinPath(source, "")))) {
    Refuse("{}: it is an input, and inputs are never changed", out);
  }
  std::set<std::string> notes;
  for (const TensorEntry& entry : file.tensors) {
    if (!entry.note.empty()) notes.insert(entry.note);
  }
  if (out.ends_with(".safetensors")) {
    ExportSafetensors(path, file, out, notes);
  } else if (!out.ends_with(".npy")) {
    Refuse("{}: the name must end in .npy or .safetensors", out);
  } else if (file.tensors.size() > 1) {
    Refuse("{} holds {} tensors and an .npy file one; choose it with --only, or write .safetensors", path,
           file.tensors.size());
  } else {
    const Tensor tensor = LoadForExport(file.tensors.front());
    NoteWidening(tensor.view.type, WriteNpy(out, tensor.view), notes);
  }
  return {notes.begin(), notes.end()};
}

}  // namespace dumpdiff
