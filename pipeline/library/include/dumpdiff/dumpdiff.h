// The installed library. It needs C++17 and no other project's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace dumpdiff {
inline namespace v1 {

// Describes a tensor in host memory, which it does not own.
struct Buffer {
  // `type` is a name of NumPy's or PyTorch's, such as "bfloat16" or "complex64". `steps` are strides in elements; none
  // means row-major.
  Buffer(const void* first, std::string type, std::vector<int64_t> extents, std::vector<int64_t> steps = {})
      : data(first), dtype(std::move(type)), shape(std::move(extents)), strides(std::move(steps)) {}

  template <typename T>
  Buffer(const T* first, std::vector<int64_t> extents) : Buffer(first, TypeName<T>(), std::move(extents)) {}

  // Throws std::invalid_argument unless the shape has as many elements as the vector.
  template <typename T>
  Buffer(const std::vector<T>& values, std::vector<int64_t> extents) : Buffer(values.data(), std::move(extents)) {
    RequireCount(values.size());
  }

  template <typename T>
  Buffer(const std::vector<T>& values)  // NOLINT(google-explicit-constructor): a vector is a tensor of rank 1
      : Buffer(values.data(), {static_cast<int64_t>(values.size())}) {}

  const void* data;
  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;

 private:
  template <typename T>
  static std::string TypeName() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "name the type: Buffer(data, \"float16\", shape)");
    if (std::is_same_v<T, bool>) return "bool";
    const char* kind = std::is_floating_point_v<T> ? "float" : std::is_signed_v<T> ? "int" : "uint";
    return kind + std::to_string(8 * sizeof(T));
  }

  void RequireCount(size_t count) const;
};

// What is unset takes the rule's default for the two types.
struct CompareOptions {
  std::string rule = "allclose";
  std::optional<double> rtol = {};
  std::optional<double> atol = {};
  std::optional<double> ulp = {};  // implies the rule "ulp"
  std::optional<bool> equal_nan = {};
  size_t worst = 5;  // how many wrong elements to list, up to 10,000
};

struct WrongElement {
  std::vector<int64_t> index;
  long double golden = 0;  // holds 64-bit integers exactly
  long double tested = 0;
  double error = 0;  // like the tolerance, in ULP where the rule counts those
  double tolerance = 0;
};

// The fields are named and defined as the columns of results.csv.zst.
struct CompareResult {
  bool passed = false;
  std::string reason;  // empty if it passed
  std::string symptom;
  std::string symptom_detail;
  int64_t total = 0;
  int64_t warn = 0;
  int64_t fail = 0;
  int64_t nonfinite = 0;
  std::optional<double> max_abs;
  std::optional<double> mae;
  std::optional<double> mre;
  std::optional<double> rmse;
  std::optional<double> cosine;
  std::optional<double> needed_tolerance;
  std::vector<WrongElement> worst;
  std::string message;  // the findings in a few lines, for a person
  std::string where;
  bool weak = false;  // it passed, and so would all zeros or the golden's mean everywhere
};

// Uses all cores for large tensors, and may be called from many threads. Different shapes fail the comparison.
// Throws std::invalid_argument for an unknown type or rule, or an impossible shape or tolerance.
[[gnu::abi_tag("where")]] CompareResult Compare(const Buffer& golden, const Buffer& tested,
                                                const CompareOptions& options = {});

// Saves named tensors for each execution of a program, as execution_0.safetensors, execution_1.safetensors and so on.
// Its functions may be called from many threads.
class Recorder {
 public:
  // Creates the folder. Throws std::runtime_error if it cannot, or if the folder already holds a recording.
  explicit Recorder(const std::string& folder);
  // Ends an execution that has tensors. A failure to write it goes to standard error.
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // Copies the tensor. Throws std::invalid_argument for a name that this execution already has.
  void Record(const std::string& name, const Buffer& tensor);

  // Writes the tensors recorded since the last call, in their order, and returns the file's path.
  // Throws std::runtime_error if it cannot, and then keeps them; std::logic_error if there are none.
  std::string EndExecution();

 private:
  struct __attribute__((visibility("hidden"))) State;
  std::unique_ptr<State> state_;
};

}  // namespace v1
}  // namespace dumpdiff

#pragma GCC visibility pop
