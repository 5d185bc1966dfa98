// The rules that a compile spec holds or names.

#ifndef ARMEDGE_LIB_TUNING_USERRULES_H
#define ARMEDGE_LIB_TUNING_USERRULES_H

#include "armedge/Pipelines/CompileSpec.h"
#include "armedge/Quantization/Rules.h"

namespace mlir::armedge {

/// In the order in which they apply, with the scheme as the last.
Expected<std::vector<Rule>> readUserRules(const CompileSpec &spec);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_USERRULES_H
