// What the parts of `armedge._native` share. The module is private: its Python
// types are in `_native.pyi`.

#ifndef ARMEDGE_PYTHON_BINDINGS_H
#define ARMEDGE_PYTHON_BINDINGS_H

#include "armedge/Dialect/Types.h"
#include "armedge/Support/HostTensor.h"
#include "armedge/Support/Messages.h"
#include "mlir/IR/BuiltinOps.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace mlir::armedge::python {

namespace nb = nanobind;

using Path = std::filesystem::path;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// Ends a call whose `Messages` say why. MLIR cannot be unwound, so this is
/// never thrown from one of its callbacks.
struct Failure : std::exception {};

inline void check(LogicalResult result) {
  if (failed(result))
    throw Failure();
}

template <typename T>
T unwrap(Expected<T> value, Messages &messages) {
  check(messages.check(value.takeError()));
  return std::move(*value);
}

/// Valid while `array` lives.
HostTensor borrowArray(const InputArray &array);

/// A writable NumPy array with a copy of the elements.
nb::object copyToArray(const HostTensor &tensor);

/// Keeps bytes that are not UTF-8 visible as escapes.
nb::str toStr(StringRef text);

/// The entry function as dicts and lists, for `_graph.Graph.of`.
nb::dict describe(ModuleOp module, bool withTensors);

/// The fields of `_observer.Encoding`.
nb::tuple describeEncoding(const QuantParams &params);

void bindModule(nb::module_ &scope);
void bindTraining(nb::module_ &scope);
void bindDriver(nb::module_ &scope);

} // namespace mlir::armedge::python

#endif // ARMEDGE_PYTHON_BINDINGS_H
