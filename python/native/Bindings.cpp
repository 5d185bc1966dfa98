#include "Bindings.h"

#include "armedge/Support/Version.h"
#include "llvm/Support/Parallel.h"

#include <cstdio>
#include <cstdlib>
#include <pthread.h>
#include <unistd.h>

namespace mlir::armedge::python {

static nb::dlpack::dtype toDlpack(DType dtype) {
  return visitDType(dtype, []<typename T>(T) { return nb::dtype<T>(); });
}

HostTensor borrowArray(const InputArray &array) {
  for (DType dtype : {DType::Bool, DType::I8, DType::U8, DType::I16, DType::I32,
                      DType::I64, DType::F32, DType::F64})
    if (array.dtype() == toDlpack(dtype))
      return HostTensor::borrow(
          dtype, ArrayRef(array.shape_ptr(), array.ndim()), array.data());
  throw nb::type_error("unsupported dtype");
}

nb::object copyToArray(const HostTensor &tensor) {
  SmallVector<size_t> shape(tensor.getShape());
  return nb::ndarray<nb::numpy>(const_cast<char *>(tensor.bytes().data()),
                                shape.size(), shape.data(), nb::handle(),
                                nullptr, toDlpack(tensor.getDType()))
      .cast(nb::rv_policy::copy);
}

nb::str toStr(StringRef text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
}

static nb::list getTexts(const Messages &messages,
                         DiagnosticSeverity severity) {
  nb::list texts;
  for (const Message &message : messages.getAll())
    if (message.severity == severity)
      texts.append(toStr(message.text));
  return texts;
}

static void bindMessages(nb::module_ &scope) {
  nb::class_<Messages> messages(scope, "Messages");
  messages.def(nb::init<>());
  for (auto [name, severity] : {std::pair{"errors", DiagnosticSeverity::Error},
                                {"warnings", DiagnosticSeverity::Warning},
                                {"remarks", DiagnosticSeverity::Remark}})
    messages.def_prop_ro(name, [severity](const Messages &self) {
      return getTexts(self, severity);
    });
}

/// A child of fork has none of the threads of LLVM's pool, and would wait for
/// them: in parallel work, and in the pool's destructor at exit.
static void forgetThreadPool() {
  llvm::parallel::strategy = llvm::hardware_concurrency(1);
#ifdef __GLIBC__
  // This runs after Python has shut down, and before the parent's destructors.
  on_exit(
      [](int status, void *) {
        (void)std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
#endif
}

} // namespace mlir::armedge::python

NB_MODULE(_native, scope) {
  using namespace mlir::armedge;
  // Objects that a notebook or a test still holds at exit are no leak of ours.
  nanobind::set_leak_warnings(false);
  pthread_atfork(nullptr, nullptr, python::forgetThreadPool);
  scope.attr("version") = getArmEdgeVersion().str();
  nanobind::exception<python::Failure> failure(scope, "Failure");
  python::bindMessages(scope);
  python::bindDriver(scope);
  python::bindModule(scope);
  python::bindTraining(scope);
}
