// Saves a compiled model over an earlier one.

#ifndef ARMEDGE_EXPORT_SAVE_H
#define ARMEDGE_EXPORT_SAVE_H

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Support/Messages.h"

namespace mlir::armedge {

/// As `CompiledModel::save`, but it also replaces a file for which the earlier
/// model.json has no checksum, if that file follows from the rest of its
/// folder.
Error saveModel(const CompiledModel &model, StringRef folder,
                Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_EXPORT_SAVE_H
