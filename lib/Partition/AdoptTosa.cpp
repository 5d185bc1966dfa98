#include "Utils/Entry.h"
#include "Utils/ForeignTosa.h"
#include "armedge/Conversion/Legality.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Partition/Passes.h"
#include "armedge/Transforms/InputShapes.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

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
                "them "
                "by a tosa.rescale with input_unsigned or output_unsigned";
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
    if (!entry || llvm::none_of(entry.getOps(), isTosa))
      return Change::Unchanged;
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

    RewritePatternSet patterns(&getContext());
    populateForeignTosaPatterns(patterns);
    if (failed(applyPatterns(outlineBody(entry), std::move(patterns))))
      return failure();
    return Change::Changed;
  }
};

} // namespace

} // namespace mlir::armedge
