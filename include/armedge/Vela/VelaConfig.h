// Chooses the memory system that Vela compiles for.

#ifndef ARMEDGE_VELA_VELACONFIG_H
#define ARMEDGE_VELA_VELACONFIG_H

#include "armedge/Support/Target.h"
#include "armedge/Vela/Vela.h"

namespace mlir::armedge {

/// Points `job` at the target and at a board's `.ini` file, if there is one. A
/// system config or memory mode that `job` leaves empty becomes the only one
/// that the file defines, or else the target's default.
Error configureJob(VelaJob &job, const Target &target, StringRef boardFile);

/// A warning for each key in the board's file that Vela would pass over.
std::vector<std::string> findIgnoredKeys(const VelaJob &job);

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_VELACONFIG_H
