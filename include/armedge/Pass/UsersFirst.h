// A second order for applyPatterns.

#ifndef ARMEDGE_PASS_USERSFIRST_H
#define ARMEDGE_PASS_USERSFIRST_H

#include "armedge/Pass/ReportingPass.h"

namespace mlir::armedge {

/// As applyPatterns, but each sweep runs from the last op to the first, which
/// suits a pattern that takes in as many producers as it can. It may erase
/// them.
FailureOr<Change>
applyPatternsUsersFirst(Operation *root,
                        const FrozenRewritePatternSet &patterns);

} // namespace mlir::armedge

#endif // ARMEDGE_PASS_USERSFIRST_H
