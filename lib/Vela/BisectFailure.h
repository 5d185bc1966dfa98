// Finds the layer over which Vela fails, since Vela itself names none.

#ifndef ARMEDGE_LIB_VELA_BISECTFAILURE_H
#define ARMEDGE_LIB_VELA_BISECTFAILURE_H

#include "armedge/Artifact/CompiledRegion.h"
#include "armedge/Vela/Vela.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// Drops the ops after position `last`, and returns what they would have read.
void cutAfter(func::FuncOp function, size_t last);

/// Compiles ever shorter beginnings of the graph of `job`, which must fail as a
/// whole. Null if the graph is not to blame.
const Origin *findFailingLayer(Vela &vela, VelaJob job,
                               ArrayRef<Origin> origins);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_VELA_BISECTFAILURE_H
