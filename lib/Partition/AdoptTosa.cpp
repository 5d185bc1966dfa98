#include "Utils/Entry.h"
#include "Utils/IoTypes.h"
#include "armedge/Conversion/Legality.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Partition/Passes.h"
#include "armedge/Partition/PortMarks.h"
#include "armedge/Transforms/InputShapes.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_ADOPTTOSAPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

bool isTosa(Operation &op) {
  return isa_and_present<tosa::TosaDialect>(op.getDialect());
}

bool isUnsigned(Type type) {
  Type element = getElementTypeOrSelf(type);
  auto quantized = dyn_cast<quant::QuantizedType>(element);
  return quantized ? !quantized.isSigned() : element.isUnsignedInteger();
}

/// TOSA's integers are signless, and only a rescale can be told otherwise.
bool misreadsSign(Operation &op) {
  if (auto rescale = dyn_cast<tosa::RescaleOp>(op))
    return (isUnsigned(rescale.getInput().getType()) &&
            !rescale.getInputUnsigned()) ||
           (isUnsigned(rescale.getType()) && !rescale.getOutputUnsigned());
  bool onlyMoves =
      isa<tosa::ConstOp, tosa::IdentityOp, tosa::ReshapeOp, tosa::TransposeOp,
          tosa::SliceOp, tosa::ConcatOp, tosa::TileOp, tosa::ReverseOp,
          tosa::PadOp, tosa::GatherOp, tosa::ScatterOp, tosa::SelectOp>(op);
  return !onlyMoves && (llvm::any_of(op.getOperandTypes(), isUnsigned) ||
                        llvm::any_of(op.getResultTypes(), isUnsigned));
}

LogicalResult checkAdoptable(func::FuncOp entry, const Target &target) {
  for (Type type : llvm::concat<const Type>(entry.getArgumentTypes(),
                                            entry.getResultTypes()))
    if (!isModelTensor(type))
      return emitError(entry.getLoc(),
                       "cannot have an input or output of type ")
             << type << "; give it a rank, and int8, uint8 or int16 elements";
  for (Operation &op : entry.front().without_terminator()) {
    if (!isTosa(op))
      return emitError(op.getLoc())
             << op.getName()
             << " is no TOSA op; convert the whole model to TOSA, or "
                "leave this op out of it";
    if (misreadsSign(op))
      return emitError(op.getLoc())
             << op.getName()
             << " has unsigned values, which TOSA reads as signed; convert "
                "them by a tosa.rescale with input_unsigned or output_unsigned";
    if (target.isQuantized() && op.getNumOperands() > 0 &&
        isa<FloatType>(getElementTypeOrSelf(op.getOperand(0))))
      return emitError(op.getLoc())
             << op.getName() << " computes in float, which " << target.name
             << " cannot; quantize the model, with its inputs and outputs, or "
                "compile for tosa-1.0+fp";
  }
  return success();
}

/// Our own marks of a port, with the name that TensorFlow gave it.
DictionaryAttr translateMarks(DictionaryAttr original, MLIRContext *context) {
  NamedAttrList marks;
  if (!original)
    return marks.getDictionary(context);
  auto path = original.getAs<ArrayAttr>("tf_saved_model.index_path");
  if (path && path.size() == 1 && isa<StringAttr>(path[0]))
    marks.set(kNameMark, path[0]);
  for (NamedAttribute mark : original)
    if (isa_and_present<ArmEdgeDialect>(mark.getNameDialect()))
      marks.set(mark.getName(), mark.getValue());
  return marks.getDictionary(context);
}

void dropForeignAttributes(Operation *op) {
  for (NamedAttribute attribute : op->getDiscardableAttrDictionary())
    if (attribute.getName().strref().contains('.') &&
        !attribute.getNameDialect())
      op->removeAttr(attribute.getName());
}

void translateAttributes(func::FuncOp entry) {
  dropForeignAttributes(entry);
  dropForeignAttributes(entry->getParentOp());
  for (unsigned index : llvm::seq(entry.getNumArguments()))
    entry.setArgAttrs(
        index, translateMarks(entry.getArgAttrDict(index), entry.getContext()));
  for (unsigned index : llvm::seq(entry.getNumResults()))
    entry.setResultAttrs(index, translateMarks(entry.getResultAttrDict(index),
                                               entry.getContext()));
}

Expected<SmallVector<Shape>> chooseShapes(func::FuncOp entry,
                                          ArrayRef<std::string> requests) {
  for (auto [index, input] : llvm::enumerate(entry.getArguments())) {
    Shape shape(getShape(input));
    if (hasStaticShape(input) ||
        ShapedType::isDynamicShape(ArrayRef(shape).drop_front()))
      continue;
    shape.front() = 1;
    entry.setArgAttr(index, kExampleShapeMark,
                     DenseI64ArrayAttr::get(entry.getContext(), shape));
  }
  Expected<SmallVector<Shape>> shapes = chooseInputShapes(entry, requests, "");
  for (unsigned index : llvm::seq(entry.getNumArguments()))
    entry.removeArgAttr(index, kExampleShapeMark);
  return shapes;
}

LogicalResult inferShapes(Operation *op) {
  auto inferring = dyn_cast<InferShapedTypeOpInterface>(op);
  SmallVector<ShapedTypeComponents> inferred;
  if (!inferring || op->getNumOperands() == 0 || op->getNumRegions() > 0)
    return success();
  if (failed(inferring.inferReturnTypeComponents(
          op->getContext(), std::nullopt, op->getOperands(),
          op->getDiscardableAttrDictionary(), op->getPropertiesStorage(),
          op->getRegions(), inferred)))
    return failure();
  for (auto [result, shape] : llvm::zip(op->getResults(), inferred)) {
    auto type = dyn_cast<TensorType>(result.getType());
    if (!type || type.hasStaticShape())
      continue;
    if (!shape.hasRank() ||
        llvm::any_of(shape.getDims(), [](int64_t size) { return size < 1; }))
      return failure();
    result.setType(
        RankedTensorType::get(shape.getDims(), type.getElementType()));
  }
  return success();
}

/// Gives the arguments of `body` these shapes, and all other values the static
/// shapes that follow. Emits an error if there are none.
LogicalResult makeShapesStatic(Block &body, ArrayRef<Shape> inputShapes) {
  for (auto [input, shape] : llvm::zip_equal(body.getArguments(), inputShapes))
    input.setType(RankedTensorType::get(shape, getElementTypeOrSelf(input)));
  for (Operation &op : body.without_terminator())
    if (failed(inferShapes(&op)))
      return emitError(op.getLoc(), "no static shape follows for ")
             << op.getName()
             << "; check --input-shape, or convert a model "
                "whose shapes are static";
  return success();
}

bool mayHoldCodes(Type type) {
  return !holdsReals(type) && getStorageDType(type) != DType::Bool;
}

/// Gives `type` the scale that `request` states. The graph stays as it is, so
/// nothing else can change.
Error stateScale(Type &type, const std::optional<IoTypeRequest> &request,
                 StringRef name) {
  DType present = getStorageDType(type);
  if (!request || (!request->scale && request->dtype == present))
    return Error::success();
  Type stated = request->resolve(nullptr, type.getContext());
  // A TOSA file does not tell uint8 from int8.
  bool fits = request->scale && mayHoldCodes(type) &&
              getByteWidth(request->dtype) == getByteWidth(present) &&
              (!isUnsigned(type) || request->dtype == present);
  if (!fits && stated != getElementTypeOrSelf(type))
    return makeError(
        "the type of '{0}' is settled in TOSA; in --io-type, {1}", name,
        mayHoldCodes(type) ? "give only its scale and zero point, as in " +
                                 getDTypeName(present).str() + ":0.05:0"
                           : "leave it out");
  type = cast<ShapedType>(type).clone(stated);
  return Error::success();
}

/// Makes the marks say which of the inputs and outputs have no scale.
void markUnknownScales(func::FuncOp entry) {
  auto unit = UnitAttr::get(entry.getContext());
  for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes()))
    if (mayHoldCodes(type))
      entry.setArgAttr(index, kUnknownScaleMark, unit);
    else
      entry.removeArgAttr(index, kUnknownScaleMark);
  for (auto [index, type] : llvm::enumerate(entry.getResultTypes()))
    if (mayHoldCodes(type))
      entry.setResultAttr(index, kUnknownScaleMark, unit);
    else
      entry.removeResultAttr(
          index, StringAttr::get(entry.getContext(), kUnknownScaleMark));
}

/// Changes only the type of `entry`, whose body is about to leave it.
Error stateScales(func::FuncOp entry, ArrayRef<std::string> entries) {
  markUnknownScales(entry);
  Expected<IoTypeRequests> requests = IoTypeRequests::match(entries, entry);
  if (!requests)
    return requests.takeError();
  SmallVector<Type> inputs(entry.getArgumentTypes());
  SmallVector<Type> outputs(entry.getResultTypes());
  for (auto [index, type, request] :
       llvm::enumerate(inputs, requests->arguments))
    if (Error error = stateScale(type, request, getInputName(entry, index)))
      return error;
  for (auto [index, type, request] :
       llvm::enumerate(outputs, requests->results))
    if (Error error = stateScale(type, request, getOutputName(entry, index)))
      return error;
  entry.setType(FunctionType::get(entry.getContext(), inputs, outputs));
  markUnknownScales(entry);
  return Error::success();
}

Type getStorageType(Type element) {
  if (auto quantized = dyn_cast<quant::QuantizedType>(element))
    element = quantized.getStorageType();
  if (auto integer = dyn_cast<IntegerType>(element))
    return IntegerType::get(element.getContext(), integer.getWidth());
  return element;
}

/// Replaces quantized and unsigned element types by their signless storage.
void useStorageTypes(Block &body) {
  auto retype = [](ValueRange values) {
    for (Value value : values)
      if (auto type = dyn_cast<RankedTensorType>(value.getType()))
        value.setType(type.clone(getStorageType(type.getElementType())));
  };
  retype(body.getArguments());
  for (Operation &op : body) {
    retype(op.getResults());
    if (auto constant = dyn_cast<tosa::ConstOp>(op))
      if (auto values = dyn_cast<DenseIntElementsAttr>(constant.getValues()))
        constant.setValuesAttr(
            values.bitcast(getStorageType(values.getElementType())));
  }
}

/// In the dialect, a size of -1 is inferred. A TOSA file has no such thing.
LogicalResult spellOutSizes(OpOperand &sizes, PatternRewriter &rewriter) {
  Operation *op = sizes.getOwner();
  SmallVector<int64_t> values;
  if (!tosa::getConstShapeValues(sizes.get().getDefiningOp(), values) ||
      !llvm::is_contained(values, -1))
    return rewriter.notifyMatchFailure(op, "it leaves no size open");
  Value shape = tosa::getTosaConstShape(rewriter, op->getLoc(),
                                        getShape(op->getResult(0)));
  rewriter.modifyOpInPlace(op, [&] { sizes.set(shape); });
  return success();
}

/// A reshape of a constant becomes a constant, as weights must be.
LogicalResult adoptReshape(tosa::ReshapeOp op, PatternRewriter &rewriter) {
  DenseElementsAttr values;
  if (!matchPattern(op.getInput1(), m_Constant(&values)))
    return spellOutSizes(op.getShapeMutable(), rewriter);
  rewriter.replaceOpWithNewOp<tosa::ConstOp>(op, op.getType(),
                                             values.reshape(op.getType()));
  return success();
}

LogicalResult adoptSlice(tosa::SliceOp op, PatternRewriter &rewriter) {
  return spellOutSizes(op.getSizeMutable(), rewriter);
}

/// Moves the body of `entry` into a region, and leaves a call of that.
func::FuncOp outlineBody(func::FuncOp entry) {
  ImplicitLocOpBuilder builder(entry.getLoc(), entry.getContext());
  auto region =
      func::FuncOp::create(entry.getLoc(), "npu0", entry.getFunctionType());
  region->setAttr(kRegionMark, builder.getI64IntegerAttr(0));
  SymbolTable(entry->getParentOp()).insert(region);
  region.getBody().takeBody(entry.getBody());
  useStorageTypes(region.front());
  updateSignature(region);

  builder.setInsertionPointToEnd(entry.addEntryBlock());
  auto reinterpretAll = [&](ValueRange values, TypeRange types) {
    SmallVector<Value> results;
    for (auto [value, type] : llvm::zip_equal(values, types))
      results.push_back(reinterpretStorage(builder, value, type));
    return results;
  };
  auto call = func::CallOp::create(
      builder, region,
      reinterpretAll(entry.getArguments(), region.getArgumentTypes()));
  func::ReturnOp::create(
      builder, reinterpretAll(call.getResults(), entry.getResultTypes()));
  return region;
}

struct AdoptTosaPass : ReportingPass<impl::AdoptTosaPassBase<AdoptTosaPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (failed(checkSingleEntry(getOperation())))
      return failure();
    func::FuncOp entry = findUndividedEntry(getOperation());
    if (!entry || llvm::none_of(entry.getOps(), isTosa)) {
      if (types.empty())
        return Change::Unchanged;
      return emitError(UnknownLoc::get(&getContext()),
                       "the inputs and outputs of a model that is outlined are "
                       "settled; leave out --io-type");
    }
    const Target &target = getTarget(entry);
    eraseDeadOps(entry);
    if (failed(checkAdoptable(entry, target)))
      return failure();
    translateAttributes(entry);

    Expected<SmallVector<Shape>> inputShapes = chooseShapes(entry, *shapes);
    if (!inputShapes)
      return emitError(entry.getLoc(), toString(inputShapes.takeError()));
    if (failed(makeShapesStatic(entry.front(), *inputShapes)))
      return failure();
    updateSignature(entry);
    if (Error error = stateScales(entry, *types))
      return emitError(UnknownLoc::get(&getContext()),
                       toString(std::move(error)));

    RewritePatternSet patterns(&getContext());
    patterns.add(adoptReshape).add(adoptSlice);
    if (failed(applyPatterns(outlineBody(entry), std::move(patterns))))
      return failure();
    return Change::Changed;
  }
};

} // namespace

} // namespace mlir::armedge
