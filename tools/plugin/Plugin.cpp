// Brings the dialect and the passes into the stock mlir-opt.

#include "armedge/Pipelines/Registration.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Config/llvm-config.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "ArmEdge", LLVM_VERSION_STRING,
          [](mlir::DialectRegistry *registry) {
            mlir::armedge::registerDialects(*registry);
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "ArmEdge", LLVM_VERSION_STRING,
          mlir::armedge::registerPasses};
}
