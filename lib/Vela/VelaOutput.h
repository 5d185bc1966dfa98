// Reads the files that Vela leaves.

#ifndef ARMEDGE_LIB_VELA_VELAOUTPUT_H
#define ARMEDGE_LIB_VELA_VELAOUTPUT_H

#include "armedge/Target/NpuProgram.h"

namespace mlir::armedge {

/// Reads the raw output and the summary in `folder`.
Expected<VelaResult> readResult(StringRef folder);

/// Adds the cost of each operation from Vela's debug database.
Error readProfile(const Twine &path, VelaResult &result);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_VELA_VELAOUTPUT_H
