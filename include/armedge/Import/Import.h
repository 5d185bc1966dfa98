// Reads the archives that `torch.export.save` writes.

#ifndef ARMEDGE_IMPORT_IMPORT_H
#define ARMEDGE_IMPORT_IMPORT_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

/// A verified module whose function `main` is the exported `forward`, or null
/// after a diagnostic. Unknown operators become `armedge.opaque`. Stored
/// tensors may refer to the mapped file, which the context then keeps open.
OwningOpRef<ModuleOp> importPt2(StringRef path, MLIRContext *context);

struct OperatorFamily {
  StringRef title;
  /// Sorted, without overloads. Those outside ATen have their namespace.
  std::vector<std::string> names;
};

/// All operators that `importPt2` builds from its tables.
std::vector<OperatorFamily> listOperatorFamilies();

/// Likewise for an ONNX file.
std::vector<OperatorFamily> listOnnxOperatorFamilies();

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_IMPORT_H
