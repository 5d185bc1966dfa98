// Turns the graph of a case into what a compile takes.

#ifndef ARMEDGE_LIB_CONFORMANCE_CASEMODEL_H
#define ARMEDGE_LIB_CONFORMANCE_CASEMODEL_H

#include "armedge/Import/LoadModel.h"

namespace mlir::armedge {

/// Fills `model`, and writes samples of its inputs to a `.npz` file.
LogicalResult buildCaseModel(StringRef graph, LoadedModel &model,
                             StringRef samplesPath, Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_CONFORMANCE_CASEMODEL_H
