#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Transforms/InputShapes.h"
#include "armedge/Transforms/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_PINSHAPESPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

int64_t computeSize(SymSizeOp op) {
  ArrayRef<int64_t> shape = getShape(op.getInput());
  if (op.getKind() == SizeKind::numel)
    return countElements(shape);
  return op.getKind() == SizeKind::size
             ? shape[op.getAxis()]
             : getContiguousStrides(shape)[op.getAxis()];
}

/// The shape that `op` infers, or what it has to say against its operands.
Expected<Shape> inferShape(InferShapeInterface op) {
  std::string complaint;
  ScopedDiagnosticHandler handler(op.getContext(), [&](Diagnostic &diagnostic) {
    complaint = diagnostic.str();
  });
  FailureOr<Shape> shape = op.inferResultShape();
  if (succeeded(shape))
    return *shape;
  StringRef text = complaint;
  text.consume_front(("'" + op->getName().getStringRef() + "' op ").str());
  return makeError("{0}", text);
}

/// Carries static shapes from a function's arguments to its results. An op is
/// visited after its producers, so all its operands are static by then.
class ShapePropagator {
public:
  explicit ShapePropagator(func::FuncOp function)
      : function(function), rewriter(function.getContext()) {}

  FailureOr<Change> run(ArrayRef<Shape> inputShapes) {
    for (auto [argument, shape] :
         llvm::zip_equal(function.getArguments(), inputShapes))
      setShape(argument, shape);
    if (failed(visitBlock(function.front())))
      return failure();
    updateSignature(function);
    return changedIf(changed);
  }

private:
  LogicalResult visitBlock(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(block))
      if (failed(visit(&op)))
        return failure();
    return success();
  }

  LogicalResult visit(Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto size = dyn_cast<SymSizeOp>(op))
      return replaceByLiteral(op, HostTensor::scalar(computeSize(size)));
    if (isa<UnaryOp, BinaryOp>(op) &&
        llvm::all_of(op->getOperands(), isLiteral))
      return evaluateScalar(op);
    if (auto assertion = dyn_cast<AssertOp>(op))
      return checkAssertion(assertion);
    if (auto cond = dyn_cast<CondOp>(op))
      return visitCond(cond);
    if (auto loop = dyn_cast<WhileOp>(op))
      return visitWhile(loop);
    if (auto sized = dyn_cast<DynamicSizesInterface>(op))
      if (failed(pinSizes(sized)))
        return failure();
    if (auto inferring = dyn_cast<InferShapeInterface>(op))
      if (failed(updateShape(inferring)))
        return failure();
    if (!llvm::all_of(op->getResults(), hasStaticShape))
      return reportDataDependence(op);
    return success();
  }

  LogicalResult evaluateScalar(Operation *op) {
    Expected<HostTensor> value =
        evaluateOp(op, llvm::map_to_vector(op->getOperands(), getStoredTensor));
    if (!value)
      return reportMisfit(op, toString(value.takeError()));
    return replaceByLiteral(op, *value);
  }

  LogicalResult replaceByLiteral(Operation *op, const HostTensor &value) {
    Type type = op->getResult(0).getType();
    TypedAttr number;
    if (type.isF64())
      number = rewriter.getF64FloatAttr(value.getElement(0));
    else
      number = rewriter.getIntegerAttr(
          type, value.cast(DType::I64).values<int64_t>().front());
    rewriter.replaceOpWithNewOp<LiteralOp>(op, type, number);
    changed = true;
    return success();
  }

  LogicalResult checkAssertion(AssertOp op) {
    std::optional<double> value = getStoredScalar(op.getInput());
    bool isCondition =
        op.getKind() == AssertKind::scalar || op.getKind() == AssertKind::async;
    bool isSize = op.getKind() == AssertKind::range_for_size;
    bool fails = value && (isCondition ? *value == 0 : isSize && *value < 0);
    if (!fails)
      return success();
    std::string problem = "an assertion fails";
    if (op.getMessage())
      problem += " (" + op.getMessage()->str() + ")";
    return reportMisfit(op, problem);
  }

  LogicalResult pinSizes(DynamicSizesInterface op) {
    OperandRange operands = op.getSizeOperands();
    if (operands.empty() || !llvm::all_of(operands, isLiteral))
      return success();
    Shape sizes = llvm::map_to_vector<6>(operands, [](Value size) {
      return getStoredTensor(size).values<int64_t>().front();
    });
    op.pinSizes(sizes);
    op.getSizeOperands().clear();
    changed = true;
    bool statesShape = isa<ReshapeOp, ExpandOp, FullOp>(op);
    if (statesShape && !hasStaticShape(op->getResult(0)))
      return reportMisfit(op,
                          llvm::formatv("it is asked for the sizes {0:$[, ]}",
                                        llvm::iterator_range(sizes)));
    return success();
  }

  LogicalResult updateShape(InferShapeInterface op) {
    Expected<Shape> shape = inferShape(op);
    if (!shape)
      return reportMisfit(op, toString(shape.takeError()));
    // The stated shape may know what the operands do not tell.
    Value result = op->getResult(0);
    for (auto [size, stated] : llvm::zip(*shape, getShape(result)))
      size = ShapedType::isDynamic(size) ? stated : size;
    return refine(op, result, *shape);
  }

  LogicalResult visitCond(CondOp op) {
    if (isLiteral(op.getCondition()))
      return inlineBranch(op, *getStoredScalar(op.getCondition()) != 0
                                  ? op.getThenBranch()
                                  : op.getElseBranch());
    if (failed(visitRegions(op, op.getInputs(), /*numCarried=*/0)))
      return failure();
    for (auto [result, onTrue, onFalse] :
         llvm::zip_equal(op.getResults(), getYields(op.getThenBranch()),
                         getYields(op.getElseBranch()))) {
      if (getShape(onTrue) != getShape(onFalse))
        return reportDataDependence(op);
      if (failed(refine(op, result, getShape(onTrue))))
        return failure();
    }
    return success();
  }

  /// The other branch need not fit the shapes that rule it out.
  LogicalResult inlineBranch(CondOp op, Region &branch) {
    if (failed(visitRegion(branch, op.getInputs(), /*numCarried=*/0)))
      return failure();
    Operation *yield = branch.front().getTerminator();
    rewriter.inlineBlockBefore(&branch.front(), op, op.getInputs());
    rewriter.replaceOp(op, yield->getOperands());
    rewriter.eraseOp(yield);
    changed = true;
    return success();
  }

  LogicalResult visitWhile(WhileOp op) {
    if (failed(visitRegions(op, op.getInputs(), op.getNumResults())))
      return failure();
    for (auto [result, first, next] :
         llvm::zip(op.getResults(), op.getInputs(), getYields(op.getBody()))) {
      if (getShape(first) != getShape(next))
        return reportDataDependence(op);
      if (failed(refine(op, result, getShape(first))))
        return failure();
    }
    return success();
  }

  LogicalResult visitRegions(Operation *op, ValueRange inputs,
                             unsigned numCarried) {
    return success(llvm::all_of(op->getRegions(), [&](Region &region) {
      return succeeded(visitRegion(region, inputs, numCarried));
    }));
  }

  /// The first `numCarried` inputs change from one run of the region to the
  /// next.
  LogicalResult visitRegion(Region &region, ValueRange inputs,
                            unsigned numCarried) {
    rewriter.setInsertionPointToStart(&region.front());
    for (auto [argument, input] :
         llvm::zip_equal(region.getArguments(), inputs)) {
      if (failed(refine(region.getParentOp(), argument, getShape(input))))
        return failure();
      if (isLiteral(input) && argument.getArgNumber() >= numCarried &&
          !argument.use_empty()) {
        rewriter.replaceAllUsesWith(
            argument, rewriter.clone(*input.getDefiningOp())->getResult(0));
        changed = true;
      }
    }
    return visitBlock(region.front());
  }

  static ValueRange getYields(Region &region) {
    return region.front().getTerminator()->getOperands();
  }

  LogicalResult refine(Operation *op, Value value, ArrayRef<int64_t> shape) {
    if (!refines(shape, getShape(value)))
      return reportMisfit(
          op, llvm::formatv("a tensor that was exported as {0} would be {1}",
                            formatShape(getShape(value)), formatShape(shape)));
    setShape(value, shape);
    return success();
  }

  void setShape(Value value, ArrayRef<int64_t> shape) {
    if (getShape(value) == shape)
      return;
    value.setType(cast<RankedTensorType>(value.getType()).clone(shape));
    changed = true;
  }

  LogicalResult reportMisfit(Operation *op, const Twine &problem) {
    SmallVector<std::string> inputs;
    for (BlockArgument input : Signature(function).getInputs())
      inputs.push_back(getInputName(function, input.getArgNumber()) + " = " +
                       formatShape(getShape(input)));
    return emitError(op->getLoc())
           << "the input shapes (" << llvm::join(inputs, ", ")
           << ") do not fit " << Layer::of(op->getLoc()).describe() << ": "
           << problem << "; choose others with --input-shape";
  }

  static LogicalResult reportDataDependence(Operation *op) {
    return emitError(op->getLoc())
           << "the shape that " << getOperatorName(op) << " gives in "
           << Layer::of(op->getLoc()).describe()
           << " depends on the data, but the NPU needs static shapes; keep the "
              "size fixed and mask the values instead";
  }

  func::FuncOp function;
  IRRewriter rewriter;
  bool changed = false;
};

struct PinShapesPass : ReportingPass<impl::PinShapesPassBase<PinShapesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (failed(checkSingleEntry(getOperation())))
      return failure();
    func::FuncOp function = getEntryFunction(getOperation());
    if (!function || function.isExternal())
      return Change::Unchanged;
    Expected<SmallVector<Shape>> inputShapes =
        chooseInputShapes(function, *shapes, samples);
    if (!inputShapes)
      return emitError(getOperation().getLoc(),
                       toString(inputShapes.takeError()));
    return ShapePropagator(function).run(*inputShapes);
  }
};

} // namespace

} // namespace mlir::armedge
