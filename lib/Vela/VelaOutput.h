// Reads the files that Vela leaves.

#ifndef ARMEDGE_LIB_VELA_VELAOUTPUT_H
#define ARMEDGE_LIB_VELA_VELAOUTPUT_H

#include "armedge/Target/NpuProgram.h"

namespace mlir::armedge {

/// Reads the raw output and the summary in `folder`. A profile adds the cost of
/// each operation from Vela's debug database.
Expected<VelaResult> readResult(StringRef folder, bool withProfile);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_VELA_VELAOUTPUT_H
