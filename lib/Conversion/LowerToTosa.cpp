#include "Core/Lowering.h"
#include "Recipes/StandIn.h"
#include "TuneDataMovement.h"
#include "TurnImages.h"
#include "armedge/Conversion/Legality.h"
#include "armedge/Conversion/Passes.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Relabel.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_LOWERTOTOSAPASS
#include "armedge/Conversion/Passes.h.inc"

namespace {

bool isStoredOrReturn(Operation &op) {
  return isa<func::ReturnOp>(op) ||
         (op.getNumResults() == 1 && isStored(op.getResult(0)));
}

/// The regions, or in a module that was never partitioned all functions, less
/// those that hold TOSA already.
SmallVector<func::FuncOp> findFunctionsToLower(ModuleOp module) {
  bool isPartitioned =
      module
          .walk([](Operation *op) {
            bool isMarked = op->hasAttr(kRegionMark) || op->hasAttr(kCpuMark);
            return isMarked ? WalkResult::interrupt() : WalkResult::advance();
          })
          .wasInterrupted();
  auto isTosa = [](Operation &op) {
    return isa_and_present<tosa::TosaDialect>(op.getDialect());
  };
  SmallVector<func::FuncOp> functions;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (!function.isExternal() && llvm::none_of(function.getOps(), isTosa) &&
        (!isPartitioned || function->hasAttr(kRegionMark)))
      functions.push_back(function);
  return functions;
}

LogicalResult checkLowerable(func::FuncOp function, const Target &target) {
  for (Value argument : function.getArguments())
    if (!isModelTensor(argument.getType()) || !hasStaticShape(argument))
      return emitError(function.getLoc(), "cannot lower an argument of type ")
             << argument.getType() << "; run armedge-prepare first";
  bool isLowerable = true;
  for (Operation &op : function.getOps()) {
    if (isStoredOrReturn(op))
      continue;
    if (std::optional<Refusal> refusal = findRefusal(&op, target)) {
      emitError(op.getLoc(), "cannot lower ")
          << getOperatorName(&op) << ": " << refusal->reason << "; "
          << refusal->remedy;
      isLowerable = false;
    }
  }
  return success(isLowerable);
}

/// Each output needs a tensor of its own that some op has written.
SmallVector<Value> lowerResults(Operation *terminator, Lowering &lowering) {
  SmallVector<Value> results;
  DenseSet<Value> taken;
  lowering.location = terminator->getLoc();
  for (Value value : terminator->getOperands()) {
    Value result = lowering.get(value, getIdentityOrder(getRank(value))).value;
    Value source = result;
    if (auto reshape = result.getDefiningOp<tosa::ReshapeOp>())
      source = reshape.getInput1();
    if (isa<BlockArgument>(source) || source.getDefiningOp<tosa::ConstOp>() ||
        !taken.insert(source).second)
      result = lowering.unary<tosa::IdentityOp>(result);
    results.push_back(result);
  }
  return results;
}

void lowerFunction(func::FuncOp function, const Target &target,
                   Alternatives &alternatives, bool buildsStandIns) {
  Block &source = function.front();
  Block &body = function.getBody().emplaceBlock();
  Lowering lowering(&body, target, alternatives, function.getLoc());
  std::vector<StandIn> standIns;
  lowering.standIns = buildsStandIns ? &standIns : nullptr;
  lowering.areImagesTurned = turnsImages(source, target);
  for (BlockArgument argument : source.getArguments()) {
    auto type = RankedTensorType::get(getShape(argument),
                                      lowering.getEncoding(argument).storage);
    lowering.set(argument, body.addArgument(type, argument.getLoc()),
                 getIdentityOrder(type.getRank()));
  }
  for (Operation &op : source) {
    lowering.location = op.getLoc();
    if (!isStoredOrReturn(op))
      cast<LoweringInterface>(op).lower(lowering);
  }
  SmallVector<Value> results = lowerResults(source.getTerminator(), lowering);
  func::ReturnOp::create(lowering.builder, lowering.location, results);
  source.erase();
  function.setType(lowering.builder.getFunctionType(
      body.getArgumentTypes(), ValueRange(results).getTypes()));
  if (!standIns.empty())
    addScaffold(function, standIns, target);
  tuneDataMovement(function, target, alternatives);
}

/// Nothing reads the last result of a function with stand-ins.
func::CallOp withScaffold(func::CallOp call, FunctionType type) {
  SmallVector<Type> types(call.getResultTypes());
  types.push_back(type.getResults().back());
  OpBuilder builder(call);
  auto longer = func::CallOp::create(builder, call.getLoc(), call.getCallee(),
                                     types, call.getOperands());
  call.replaceAllUsesWith(longer.getResults().drop_back());
  call.erase();
  return longer;
}

void retypeCall(func::CallOp call, FunctionType type) {
  if (call.getNumResults() < type.getNumResults())
    call = withScaffold(call, type);
  OpBuilder builder(call);
  for (auto [operand, storage] :
       llvm::zip_equal(call->getOpOperands(), type.getInputs()))
    operand.set(reinterpretStorage(builder, operand.get(), storage));
  builder.setInsertionPointAfter(call);
  for (auto [result, storage] :
       llvm::zip_equal(call.getResults(), type.getResults())) {
    Type original = result.getType();
    if (original == storage)
      continue;
    result.setType(storage);
    Value restored = reinterpretStorage(builder, result, original);
    result.replaceAllUsesExcept(restored, restored.getDefiningOp());
  }
}

struct LowerToTosaPass
    : ReportingPass<impl::LowerToTosaPassBase<LowerToTosaPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    ModuleOp module = getOperation();
    const Target &target = getTarget(module);
    Expected<Alternatives> choices = Alternatives::parse(alternatives);
    if (!choices)
      return emitError(UnknownLoc::get(&getContext()),
                       toString(choices.takeError()));
    choices->sparesSram = spareSram;
    llvm::StringMap<FunctionType> loweredTypes;
    for (func::FuncOp function : findFunctionsToLower(module)) {
      if (failed(checkLowerable(function, target)))
        return failure();
      lowerFunction(function, target, *choices, standIns);
      loweredTypes[function.getName()] = function.getFunctionType();
    }
    module.walk([&](func::CallOp call) {
      if (FunctionType type = loweredTypes.lookup(call.getCallee()))
        retypeCall(call, type);
    });
    if (listAlternatives && !loweredTypes.empty())
      module->setAttr(kAlternativesMark, Builder(module).getStrArrayAttr(
                                             llvm::to_vector_of<StringRef>(
                                                 choices->getOffered())));
    return changedIf(!loweredTypes.empty());
  }
};

} // namespace

Value reinterpretStorage(OpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (isQuantizedTensor(type) || isQuantizedTensor(value.getType()))
    return quant::StorageCastOp::create(builder, value.getLoc(), type, value);
  auto cast = CastOp::create(builder, value.getLoc(), type, value);
  if (getElementTypeOrSelf(type).isInteger(8) &&
      getElementTypeOrSelf(value).isInteger(8))
    cast->setDiscardableAttr(kRelabelMark, builder.getUnitAttr());
  return cast;
}

} // namespace mlir::armedge
