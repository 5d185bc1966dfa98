// Makes an input and an output of a model one state tensor.

#ifndef ARMEDGE_IMPORT_BOUNDARY_STATE_H
#define ARMEDGE_IMPORT_BOUNDARY_STATE_H

#include "Boundary/Outputs.h"

namespace mlir::armedge {

/// Gives `entry` state with the name and type of `input`, and the new value
/// `next`. The function is not valid until `finishState`, which must wait for
/// static shapes.
BlockArgument beginState(func::FuncOp entry, BlockArgument input, Value next);

/// Gives the new value the old one's type, and the state its first value, zero.
/// `output` names the new value in errors.
Error finishState(func::FuncOp entry, BlockArgument old, StringRef output);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_BOUNDARY_STATE_H
