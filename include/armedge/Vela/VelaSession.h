// The Vela of one compile, and what the user asks of it.

#ifndef ARMEDGE_VELA_VELASESSION_H
#define ARMEDGE_VELA_VELASESSION_H

#include "armedge/Support/Messages.h"
#include "armedge/Support/Target.h"
#include "armedge/Vela/Budget.h"
#include "armedge/Vela/IniFile.h"
#include "armedge/Vela/Vela.h"

namespace mlir::armedge {

/// How the names of Vela's sections start.
inline constexpr StringRef kSystemConfigPrefix = "System_Config.",
                           kMemoryModePrefix = "Memory_Mode.";

struct VelaSession {
  /// Points `job` at the target and at a board's `.ini` file, if there is one.
  /// A system config or memory mode that `job` leaves empty becomes the only
  /// one that the file defines, or else the target's default; but a file with
  /// several memory modes needs the choice. Vela starts to
  /// load in the background.
  Error open(const Target &target, const std::optional<IniFile> &file,
             const VelaOptions &options, Messages &messages);

  /// Tells all but the TOSA file.
  VelaJob job;
  Budget budget;
  /// Null where a compile stops at TOSA.
  std::unique_ptr<Vela> vela;
};

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_VELASESSION_H
