#include "Deployment.h"
#include "C/Inference.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/PixelInput.h"
#include "armedge/Target/Container.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Parser/Parser.h"

namespace mlir::armedge {

static StringRef getFile(const CompiledModel &model, const std::string &name) {
  auto file = model.getFiles().find(name);
  return file == model.getFiles().end() ? "" : StringRef(*file->second);
}

Expected<Deployment> Deployment::open(const CompiledModel &model,
                                      MLIRContext *context) {
  Deployment deployment{model, model.manifest};
  deployment.module = parseSourceString<ModuleOp>(
      getFile(model, CompiledModel::kProgramFile), context);
  if (deployment.module)
    deployment.entry = getEntryFunction(*deployment.module);
  if (!deployment.entry)
    return makeDamageError("'{0}' is damaged", CompiledModel::kProgramFile);
  for (const NpuRegion &region : model.manifest.regions) {
    Expected<NpuProgram> program =
        readContainer(getFile(model, region.binaryFile));
    if (!program)
      return makeDamageError("'{0}' is damaged ({1})", region.binaryFile,
                             toString(program.takeError()));
    program->fastScratchSize = region.fastScratchBytes;
    deployment.programs.push_back(std::move(*program));
  }
  return deployment;
}

bool onlyRelabels(Operation *op) {
  auto isByte = [](Type type) {
    return getByteWidth(getStorageDType(type)) == 1;
  };
  if (auto cast = dyn_cast_or_null<CastOp>(op))
    return !op->hasAttr(kCpuMark) && isByte(cast.getType()) &&
           isByte(cast.getInput().getType());
  return isa_and_present<quant::StorageCastOp>(op);
}

/// With `skipsFloats`, it also looks through the conversions at the boundary.
static Value skipRelabelling(Value value, bool skipsFloats) {
  while (onlyRelabels(value.getDefiningOp()) ||
         (skipsFloats &&
          isa_and_present<QuantizeOp, DequantizeOp>(value.getDefiningOp())))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// The name of the first of `ports` whose value is not the region's at the same
/// position.
static std::optional<std::string> findMismatch(ArrayRef<Port> ports,
                                               ValueRange values,
                                               ValueRange ofRegion,
                                               bool skipsFloats = false) {
  for (auto [port, value, wanted] : llvm::zip_longest(ports, values, ofRegion))
    if (!value || !wanted ||
        skipRelabelling(*value, skipsFloats) !=
            skipRelabelling(*wanted, skipsFloats))
      return port ? port->name : "";
  return std::nullopt;
}

/// The name of an input or output that does not pass straight between the
/// caller and the one region.
static std::optional<std::string> findIndirectPort(const Deployment &model,
                                                   bool skipsFloats) {
  func::FuncOp entry = model.entry;
  auto calls = entry.getOps<func::CallOp>();
  ValueRange returned = entry.front().getTerminator()->getOperands();
  if (!llvm::hasSingleElement(calls))
    return findMismatch(model.getResults(), returned, {}).value_or("");
  func::CallOp call = *calls.begin();
  std::optional<std::string> input =
      findMismatch(model.getArguments(), entry.getArguments(),
                   call.getOperands(), skipsFloats);
  return input ? input
               : findMismatch(model.getResults(), returned, call.getResults(),
                              skipsFloats);
}

std::string Deployment::offerFormats(bool fitsC) const {
  func::FuncOp function = entry;
  // ExecuTorch has no kernel for a suppression.
  if (!function.getOps<NmsOp>().empty())
    return fitsC ? "; or use --emit c" : "";
  return fitsC ? "; or use --emit c or --emit pte" : "; or use --emit pte";
}

Expected<const NpuProgram &>
Deployment::getSoleProgram(StringRef format) const {
  if (const CpuOp *op = manifest.findCauseOfSplit()) {
    return makeError("--emit {0} needs a model that is wholly on the NPU, but "
                     "layer '{1}' ({2}) stays on the CPU: {3}{4}{5}",
                     format, op->layer, op->op, op->reason,
                     offerFormats(/*fitsC=*/!llvm::errorToBool(
                         CInference::of(*this).takeError())),
                     offerOutputs());
  }
  // TFLite has operators that quantize an input and dequantize an output.
  if (std::optional<std::string> indirect =
          findIndirectPort(*this, /*skipsFloats=*/format == "tflite")) {
    for (const Port &port :
         llvm::concat<const Port>(manifest.inputs, manifest.outputs))
      if (isFloat(port.dtype) || port.dtype == DType::I64)
        return makeError("--emit {0} needs inputs and outputs that the NPU "
                         "takes as they are, but '{1}' is {2}; change its "
                         "--io-type, as with --io-type {3}, or use --emit pte",
                         format, port.name, getDTypeName(port.dtype),
                         isFloat(port.dtype) ? "int8" : port.name + "=int32");
    return makeError("--emit {0} needs a model that is wholly on the NPU, but "
                     "the CPU must convert or copy '{1}'; use --emit pte",
                     format, *indirect);
  }
  return programs.front();
}

std::vector<Port> Deployment::getArguments() const {
  std::vector<Port> ports = manifest.inputs;
  llvm::append_range(ports, manifest.state);
  return ports;
}

SmallVector<Type> Deployment::getArgumentTypes() const {
  func::FuncOp function = entry;
  SmallVector<Type> types(function.getArgumentTypes());
  for (auto [index, type] : llvm::enumerate(types))
    if (PixelInput::of(function, index))
      type = cast<RankedTensorType>(type).clone(
          getElementType(getStorageDType(type), type.getContext()));
  return types;
}

std::vector<Port> Deployment::getResults() const {
  std::vector<Port> ports = manifest.outputs;
  llvm::append_range(ports, manifest.state);
  return ports;
}

} // namespace mlir::armedge
