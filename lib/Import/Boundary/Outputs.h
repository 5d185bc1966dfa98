// Ends a model at values that the user names.

#ifndef ARMEDGE_IMPORT_BOUNDARY_OUTPUTS_H
#define ARMEDGE_IMPORT_BOUNDARY_OUTPUTS_H

#include "armedge/Support/Error.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

struct NamedValue {
  std::string name;
  Value value;
};

/// The output of that name or position, else the tensors that leave the node
/// of that name, else those that leave the layer. Several are called `NAME:0`,
/// `NAME:1` and so on, and can be asked for so. An error blames `flag`.
Expected<SmallVector<NamedValue>>
findNamedValues(func::FuncOp entry, StringRef name, StringRef flag);

/// Makes these the outputs of `entry`, ahead of its state.
void replaceOutputs(func::FuncOp entry, ArrayRef<NamedValue> outputs);

/// Erases the ops that the outputs do not need, in this call or a later one.
/// State that they do not need is returned unchanged.
void eraseUnneededOps(func::FuncOp entry);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_BOUNDARY_OUTPUTS_H
