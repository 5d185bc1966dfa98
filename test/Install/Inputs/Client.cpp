// Includes every stable header, so none of them may need an internal one.
#include "armedge/Conversion/Passes.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Import/Import.h"
#include "armedge/Partition/Passes.h"
#include "armedge/Pipelines/Registration.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

int main(int, char **arguments) {
  using namespace mlir;
  DialectRegistry registry;
  armedge::registerDialects(registry);
  armedge::registerPasses();
  MLIRContext context(registry);
  OwningOpRef<ModuleOp> module = armedge::importPt2(arguments[1], &context);
  auto passes = PassManager::on<ModuleOp>(&context);
  if (!module ||
      failed(
          parsePassPipeline("armedge-prepare{target=ethos-u85-256}", passes)) ||
      failed(passes.run(*module)))
    return 1;
  llvm::outs() << armedge::getTarget(*module).name << "\n";
  module->walk([](armedge::ConvOp op) {
    llvm::outs() << armedge::Layer::of(op.getLoc()).describe() << "\n";
  });
}
