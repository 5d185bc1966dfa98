// Explains a poor result.

#ifndef ARMEDGE_MEASURE_NOISEWARNING_H
#define ARMEDGE_MEASURE_NOISEWARNING_H

#include "armedge/Measure/Accuracy.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

/// A text for each output with a poor part. It ends with `remedy`, unless the
/// part shows a better one and no choice of the user's is the limit, and with
/// the layers behind the noise, unless `calibrated` is null.
std::vector<std::string> explainPoorOutputs(const Accuracy &accuracy,
                                            ArrayRef<Port> outputs,
                                            StringRef remedy, bool isUsersLimit,
                                            ModuleOp calibrated,
                                            StringRef samplesPath);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_NOISEWARNING_H
