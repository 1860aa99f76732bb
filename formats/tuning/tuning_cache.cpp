// A buffer of one layout can pass the verifier as another. A G9 backend, read as G8, has its device name for a version
// and its list of programs for a name. So a layout is accepted only if it verifies and its first fields look the part.
#include "formats/tuning/tuning_cache.h"

#include <flatbuffers/util.h>
#include <tuning_cache_generated.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "formats/io/input_file.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr size_t kMaxCacheBytes = size_t{1} << 30;
// Entries can share their vectors and strings, so a small file could describe a huge header.
constexpr size_t kMaxTuningBytes = size_t{64} << 20;
// MNN 1.1.0 to 1.2.5 put this much of the model in front of the buffer.
constexpr size_t kModelKeyBytes = 128;
constexpr std::string_view kGemmKernel = "Xgemm_tune";

template <typename Root>
const Root* VerifiedRoot(Bytes bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  const bool sound = bytes.size() >= 12 && verifier.VerifyBuffer<Root>(nullptr);
  return sound ? flatbuffers::GetRoot<Root>(bytes.data()) : nullptr;
}

template <typename T>
std::vector<typename flatbuffers::Vector<T>::return_type> ItemsOf(const flatbuffers::Vector<T>* vector) {
  std::vector<typename flatbuffers::Vector<T>::return_type> items(flatbuffers::VectorLength(vector));
  for (size_t i = 0; i < items.size(); ++i) items[i] = vector->Get(i);
  return items;
}

template <typename Vector>
std::string_view TextOf(const Vector* text) {
  return text == nullptr ? "" : std::string_view(reinterpret_cast<const char*>(text->Data()), text->size());
}

bool IsDottedVersion(std::string_view text) {
  return text.size() <= 32 && std::count(text.begin(), text.end(), '.') >= 2 &&
         text.find_first_not_of("0123456789.") == std::string_view::npos;
}

bool IsShortPlainText(std::string_view text) { return text.size() <= 256 && Printable(text) == text; }

bool IsUtf8(const flatbuffers::String& text) {
  for (const char* at = text.c_str(); at < text.c_str() + text.size();) {
    if (flatbuffers::FromUTF8(&at) < 0) return false;
  }
  return true;
}

bool LooksVersioned(const mnn::VersionedBackend* backend) {
  const std::string_view version = TextOf(backend->mnn_version());
  const std::string_view device = TextOf(backend->device());
  // Four bytes of a list of tables, taken for text, hold the high byte of an offset, which is not printable.
  return IsDottedVersion(version) || (IsShortPlainText(version) && device.size() >= 4 && IsShortPlainText(device));
}

bool LooksCurrent(const mnn::Backend* backend) { return !IsDottedVersion(TextOf(backend->device())); }

bool LooksFlat(const mnn::FlatCache* cache) {
  if (cache == nullptr) return false;
  if (cache->operators() != nullptr || cache->gemms() != nullptr || cache->presets() != nullptr) return true;
  const auto programs = ItemsOf(cache->programs());
  if (!programs.empty()) {
    const std::string_view name = TextOf(programs[0]->name());
    return name.size() >= 4 && IsShortPlainText(name) && !IsDottedVersion(TextOf(programs[0]->binary()));
  }
  const auto tunings = ItemsOf(cache->tunings());
  return !tunings.empty() && std::all_of(tunings.begin(), tunings.end(), [](const mnn::Tuning* tuning) {
    const size_t axes = flatbuffers::VectorLength(tuning->global_size());
    return axes >= 1 && axes <= 3;
  });
}

template <typename Root, typename Test>
bool HasOnlyBackendsThat(const Root* cache, Test test) {
  if (cache == nullptr) return false;
  const auto backends = ItemsOf(cache->backends());
  return !backends.empty() && std::all_of(backends.begin(), backends.end(), test);
}

int GenerationOf(const mnn::VersionedBackend& backend) {
  return backend.presets() != nullptr || TextOf(backend.mnn_version()).starts_with("3.1.") ? 7 : 8;
}

int GenerationOf(const mnn::Backend& backend) { return backend.driver() != nullptr ? 10 : 9; }

// Groups entries by kernel, within the budget of the whole file.
class KernelGrouper {
 public:
  explicit KernelGrouper(size_t& bytes_used) : bytes_used_(bytes_used) {}

  Status Add(std::string_view kernel, const flatbuffers::Vector<uint32_t>* problem,
             const flatbuffers::Vector<uint32_t>* setting) {
    bytes_used_ += kernel.size() + 4 * (flatbuffers::VectorLength(problem) + flatbuffers::VectorLength(setting));
    if (bytes_used_ > kMaxTuningBytes) return Fail("its tunings take more than {} MiB", kMaxTuningBytes >> 20);
    const auto [place, added] = places_.try_emplace(kernel, kernels_.size());
    if (added) kernels_.push_back({std::string(kernel)});
    kernels_[place->second].sizes.push_back({ItemsOf(problem), ItemsOf(setting)});
    return {};
  }

  std::vector<KernelTunings> Take() { return std::move(kernels_); }

 private:
  size_t& bytes_used_;
  std::map<std::string_view, size_t> places_;
  std::vector<KernelTunings> kernels_;
};

template <typename Backend>
Result<DeviceTunings> DeviceOf(const Backend& backend, size_t& bytes_used) {
  if (backend.device() == nullptr) return Fail("a device has no name");
  bytes_used += backend.device()->size();
  if (bytes_used > kMaxTuningBytes) return Fail("its names take more than {} MiB", kMaxTuningBytes >> 20);
  if (!IsUtf8(*backend.device())) return Fail("the name of a device is not UTF-8");
  const std::string device = backend.device()->str();
  KernelGrouper grouper(bytes_used);
  for (const mnn::Tuning* tuning : ItemsOf(backend.tunings())) {
    if (tuning->kernel() == nullptr) return Fail("a tuning of '{}' has no key", device);
    if (!IsUtf8(*tuning->kernel())) return Fail("a key of '{}' is not UTF-8", device);
    const Status added = grouper.Add(TextOf(tuning->kernel()), tuning->global_size(), tuning->local_size());
    if (!added) return Forward(added);
  }
  for (const mnn::Gemm* gemm : ItemsOf(backend.gemms())) {
    const Status added = grouper.Add(kGemmKernel, gemm->problem(), gemm->parameters());
    if (!added) return Forward(added);
  }
  return DeviceTunings{device, grouper.Take()};
}

template <typename Root>
Result<TuningCache> TuningsOf(const Root* root) {
  if (root == nullptr) return Fail("damaged, or not an OpenCL tuning cache of that generation");
  TuningCache cache;
  std::map<std::string, size_t> places;
  size_t bytes_used = 0;
  for (const auto* backend : ItemsOf(root->backends())) {
    Result<DeviceTunings> device = DeviceOf(*backend, bytes_used);
    if (!device) return Forward(device);
    cache.generation = std::max(cache.generation, GenerationOf(*backend));
    // As in MNN's script, a repeated device replaces the earlier one and keeps its place.
    const auto [place, added] = places.try_emplace(device->device, cache.devices.size());
    if (added) cache.devices.emplace_back();
    cache.devices[place->second] = std::move(*device);
  }
  return cache;
}

}  // namespace

Result<TuningCache> ParseTuningCache(Bytes bytes, std::optional<int> generation) {
  const auto* current = VerifiedRoot<mnn::Cache>(bytes);
  const auto* versioned = VerifiedRoot<mnn::VersionedCache>(bytes);
  if (generation) return *generation >= 9 ? TuningsOf(current) : TuningsOf(versioned);

  constexpr std::string_view kTooOld = "names no device and cannot be converted; tune again with MNN 3.1.3 or later";
  if (LooksFlat(VerifiedRoot<mnn::FlatCache>(bytes))) {
    return Fail("a cache of MNN before 3.1.3 (G1 to G6) {}", kTooOld);
  }
  if (HasOnlyBackendsThat(versioned, LooksVersioned)) return TuningsOf(versioned);
  if (HasOnlyBackendsThat(current, LooksCurrent)) return TuningsOf(current);
  if (current != nullptr && flatbuffers::VectorLength(current->backends()) == 0) return TuningCache{};
  if (bytes.size() > kModelKeyBytes && LooksFlat(VerifiedRoot<mnn::FlatCache>(bytes.subspan(kModelKeyBytes)))) {
    return Fail("a cache of MNN 1.1.0 to 1.2.5 (G1 to G3) {}", kTooOld);
  }
  return Fail("damaged, or not an OpenCL tuning cache of MNN");
}

Result<TuningCache> ReadTuningCache(const std::string& path, std::optional<int> generation) {
  // The file is read rather than mapped, since verified bytes must not change afterwards.
  const auto file = InputFile::Open(path, {.read_limit = kMaxCacheBytes});
  if (!file) return Forward(file);
  if ((*file)->Content().size() > kMaxCacheBytes) return Fail("{}: larger than 1 GiB, which no tuning cache is", path);
  Result<TuningCache> cache = ParseTuningCache((*file)->Content(), generation);
  if (!cache) return Forward(path, cache);
  return cache;
}

}  // namespace dumpdiff
