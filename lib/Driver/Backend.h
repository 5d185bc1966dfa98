// The target of a compile, and the Vela that serves it.

#ifndef ARMEDGE_DRIVER_BACKEND_H
#define ARMEDGE_DRIVER_BACKEND_H

#include "armedge/Driver/Compile.h"
#include "armedge/Support/Target.h"

namespace mlir::armedge {

struct Backend {
  /// Vela starts to load in the background.
  static Expected<Backend> open(const CompileSpec &spec,
                                const CompileOptions &options,
                                Messages &messages);

  const Target *target = nullptr;
  /// Null where a compile stops at TOSA.
  std::unique_ptr<Vela> vela;
  /// All but the TOSA file.
  VelaJob job;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_BACKEND_H
