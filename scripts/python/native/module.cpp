// dumpdiff._native: the library's functions in Python's terms. The package around it gives them their public form.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "dumpdiff/dumpdiff.h"
#include "formats/text/strings.h"
#include "pipeline/library/bindings.h"

namespace dumpdiff {
namespace {

namespace py = pybind11;

// An array of integers of the elements' size, and the name of their real type.
using Elements = std::pair<py::buffer, std::string>;
using Number = std::optional<double>;

void RaiseIfFailed(const Status& status) {
  if (status) return;
  PyErr_SetString(status.error().not_found ? PyExc_FileNotFoundError : PyExc_ValueError,
                  Printable(status.error().message).c_str());
  throw py::error_already_set();
}

Buffer BufferOf(const py::buffer_info& array, const std::string& dtype) {
  const std::optional<ElementType> type = ParseElementType(dtype);
  if (!type || BytesOf(*type) != static_cast<size_t>(array.itemsize)) throw py::type_error("not elements of " + dtype);
  Buffer buffer(array.ptr, dtype, {array.shape.begin(), array.shape.end()});
  for (const py::ssize_t stride : array.strides) buffer.strides.push_back(stride / array.itemsize);
  return buffer;
}

// The last axis holds the two parts.
Buffer AsComplex(Buffer parts) {
  parts.dtype = fmt::format("complex{}", 16 * BytesOf(*ParseElementType(parts.dtype)));
  parts.shape.pop_back();
  parts.strides.pop_back();
  for (int64_t& stride : parts.strides) stride /= 2;
  return parts;
}

py::object ValueOf(long double value, const Buffer& buffer) {
  if (IsFloat(*ParseElementType(buffer.dtype))) return py::float_(static_cast<double>(value));
  return value < 0 ? py::int_(static_cast<int64_t>(value)) : py::int_(static_cast<uint64_t>(value));
}

py::dict CompareArrays(const Elements& golden, const Elements& tested, const CompareOptions& options, bool is_complex) {
  const py::buffer_info golden_array = golden.first.request();
  const py::buffer_info tested_array = tested.first.request();
  const Buffer golden_buffer = BufferOf(golden_array, golden.second);
  const Buffer tested_buffer = BufferOf(tested_array, tested.second);
  CompareResult result;
  {
    const py::gil_scoped_release released;
    result = is_complex ? Compare(AsComplex(golden_buffer), AsComplex(tested_buffer), options)
                        : Compare(golden_buffer, tested_buffer, options);
  }
  py::list worst;
  for (const WrongElement& element : result.worst) {
    worst.append(py::make_tuple(element.index, ValueOf(element.golden, golden_buffer),
                                ValueOf(element.tested, tested_buffer), element.error, element.tolerance));
  }
  using py::literals::operator""_a;
  return py::dict("passed"_a = result.passed, "reason"_a = result.reason, "symptom"_a = result.symptom,
                  "symptom_detail"_a = result.symptom_detail, "total"_a = result.total, "warn"_a = result.warn,
                  "fail"_a = result.fail, "nonfinite"_a = result.nonfinite, "max_abs"_a = result.max_abs,
                  "mae"_a = result.mae, "mre"_a = result.mre, "rmse"_a = result.rmse, "cosine"_a = result.cosine,
                  "needed_tolerance"_a = result.needed_tolerance, "worst"_a = worst, "message"_a = result.message,
                  "where"_a = result.where, "weak"_a = result.weak);
}

py::list LoadArrays(const std::string& path, const std::optional<std::string>& name,
                    const std::optional<std::string>& dtype, const std::optional<std::vector<int64_t>>& shape,
                    const std::vector<std::string>& wanted_types, const py::function& make_memory) {
  py::list tensors;
  const auto allocate = [&](const std::string& tensor_name, ElementType type, const Shape& extents) {
    const py::gil_scoped_acquire held;
    const py::buffer memory = make_memory(ElementCount(extents) * BytesOf(type));
    tensors.append(
        py::make_tuple(py::bytes(tensor_name), NameOf(type), std::vector(extents.begin(), extents.end()), memory));
    return static_cast<std::byte*>(memory.request(true).ptr);
  };
  Status status;
  {
    const py::gil_scoped_release released;
    status =
        LoadTensors({path, name, dtype, shape ? std::optional(ShapeOf(*shape)) : std::nullopt, wanted_types}, allocate);
  }
  RaiseIfFailed(status);
  return tensors;
}

void RunUnlocked(const std::string& command, const Keywords& keywords) {
  Status status;
  {
    const py::gil_scoped_release released;
    status = RunCommand(command, keywords);
  }
  RaiseIfFailed(status);
}

std::vector<std::string_view> ElementTypeNames() {
  std::vector<std::string_view> names;
  for (const TypeInfo& info : AllTypes()) names.push_back(info.name);
  return names;
}

void DefineModule(py::module_& module) {
  py::class_<CompareOptions>(module, "CompareOptions")
      .def(py::init<std::string, Number, Number, Number, std::optional<bool>, size_t>());
  module.def("column_types", ResultColumnTypes);
  module.def("version", LibraryVersion);
  module.def("type_names", ElementTypeNames);
  module.def("compare", CompareArrays);
  module.def("load", LoadArrays);
  module.def("run", RunUnlocked);
  module.def("for_each_result_line", [](const std::string& out, const py::function& visit) {
    RaiseIfFailed(ForEachResultLine(out, [&](const std::vector<std::string>& cells) { visit(cells); }));
  });
}

}  // namespace
}  // namespace dumpdiff

PYBIND11_MODULE(_native, module) { dumpdiff::DefineModule(module); }
