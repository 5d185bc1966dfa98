#include "armedge/Conversion/Passes.h"
#include "armedge/Dialect/Marks.h"
#include "mlir/Dialect/Tosa/IR/TargetEnv.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_ATTACHTOSATARGETPASS
#include "armedge/Conversion/Passes.h.inc"

namespace {

/// MLIR 22 holds the amounts of a PAD, two per axis, against the limit on the
/// rank, and so fails a valid PAD of rank 4 at level 8K.
tosa::Level chooseLevel(ModuleOp module) {
  int64_t maxRank = getTarget(module).limits.maxRank;
  WalkResult result = module.walk([&](tosa::PadOp op) {
    return cast<tosa::shapeType>(op.getPadding().getType()).getRank() > maxRank
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return result.wasInterrupted() ? tosa::Level::none : tosa::Level::eightK;
}

tosa::TargetEnvAttr getEnvironment(ModuleOp module) {
  const Target &target = getTarget(module);
  using tosa::Extension;
  SmallVector<tosa::Profile> profiles{tosa::Profile::pro_int};
  SmallVector<Extension> extensions{Extension::int16, Extension::int4,
                                    Extension::doubleround};
  // A float graph needs the integer profile too, for its indices and
  // conditions.
  if (!target.isQuantized())
    profiles.push_back(tosa::Profile::pro_fp);
  return tosa::TargetEnvAttr::get(module.getContext(),
                                  tosa::SpecificationVersion::V_1_0,
                                  chooseLevel(module), profiles, extensions);
}

struct AttachTosaTargetPass
    : ReportingPass<impl::AttachTosaTargetPassBase<AttachTosaTargetPass>> {
  using ReportingPass::ReportingPass;

  bool erasesDeadOps() const override { return false; }

  FailureOr<Change> transform() override {
    ModuleOp module = getOperation();
    Attribute environment = getEnvironment(module);
    if (module->getAttr(tosa::TargetEnvAttr::name) == environment)
      return Change::Unchanged;
    module->setAttr(tosa::TargetEnvAttr::name, environment);
    return Change::Changed;
  }
};

} // namespace

} // namespace mlir::armedge
