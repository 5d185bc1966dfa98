// Chooses and checks the system config and the memory mode of a job.

#ifndef ARMEDGE_LIB_VELA_VELACONFIG_H
#define ARMEDGE_LIB_VELA_VELACONFIG_H

#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

/// As `VelaSession::open` says. Without a `file`, Vela reads its own.
Error configureJob(VelaJob &job, const Target &target,
                   const std::optional<IniFile> &file, Messages &messages);

/// `job` for the same system, but with all of its data in the SRAM.
VelaJob withWeightsInSram(VelaJob job);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_VELA_VELACONFIG_H
