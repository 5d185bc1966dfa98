// Runs armedge's passes, and upstream's general and TOSA passes, on MLIR files.

#include "armedge/Pipelines/Registration.h"
#include "armedge/Support/Version.h"
#include "mlir/Dialect/Tosa/Transforms/Passes.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"

static constexpr llvm::StringLiteral kOverview =
    R"(Runs armedge's passes on MLIR. --list-passes names them.

Examples:
  armedge import model.pt2 -o model.mlir
  armedge-opt model.mlir --armedge-cse=report=true -o merged.mlir
  armedge-opt model.mlir --armedge-prepare=target=tosa-1.0+fp --armedge-to-tosa

)";

int main(int argc, char **argv) {
  // MLIR's parser would quote the archive's bytes to the terminal.
  for (llvm::StringRef argument : llvm::ArrayRef(argv + 1, argv + argc))
    if (!argument.starts_with("-") && argument.ends_with_insensitive(".pt2")) {
      llvm::errs() << "error: armedge-opt reads MLIR; translate '" << argument
                   << "' with `armedge import` first\n";
      return 1;
    }
  llvm::cl::AddExtraVersionPrinter([](llvm::raw_ostream &out) {
    out << "armedge " << mlir::armedge::getArmEdgeVersion() << "\n";
  });

  mlir::DialectRegistry registry;
  mlir::armedge::registerDialects(registry);
  mlir::armedge::registerPasses();
  mlir::tosa::registerTosaPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, kOverview, registry));
}
