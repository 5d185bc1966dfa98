#include "Onnx/Operators/Operators.h"
#include "Core/Families.h"
#include "Layers/Quantization.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::armedge::from_onnx {

static constexpr TableFamily<OperatorTable> kOnnxFamilies[] = {
    {"Convolution, pooling and resizing", addWindowRows},
    {"Matrix products and attention", addMatrixRows},
    {"Recurrent layers", addRecurrentRows},
    {"Normalization", addNormRows},
    {"Functions of one tensor", addActivationRows},
    {"Arithmetic and logic", addArithmeticRows},
    {"Reductions", addReductionRows},
    {"Signals", addSignalRows},
    {"Losses", addLossRows},
    {"Moving data", addMovementRows},
    {"Indexing", addIndexingRows},
    {"Constants, shapes and casts", addConstructorRows},
    {"Sequences", addSequenceRows},
    {"Quantization", addQuantizationRows},
};

const OperatorTable &OperatorTable::get() {
  static const OperatorTable table =
      makeWholeTable<OperatorTable>(kOnnxFamilies);
  return table;
}

void OperatorTable::add(StringRef names, const BuildFunction &build) {
  for (StringRef name : llvm::split(names, ' '))
    rows[name] = build;
}

void OperatorTable::addMove(
    StringRef names, const std::function<Results(Node &, Value)> &build) {
  add(names, [build](Node &node) {
    Value codes = node.item(0).value;
    if (!codes || !isQuantizedTensor(codes.getType()) ||
        hasChannelScales(codes.getType()))
      return build(node, node.tensor(0));
    Type type = getElementTypeOrSelf(codes);
    Results results = build(node, dequantize(node, codes, type));
    for (Item &result : results)
      if (result.value && isFloatTensor(result.value.getType()))
        result = quantize(node, result.value, type);
    return results;
  });
}

StringRef explainUnknownOperator(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Cases({"NonZero", "Compress", "Unique", "NonMaxSuppression"},
             "the size of its result depends on the data")
      .Cases({"DynamicQuantizeLinear", "MatMulInteger", "ConvInteger",
              "com.microsoft.DynamicQuantizeMatMul",
              "com.microsoft.DynamicQuantizeLSTM",
              "com.microsoft.MatMulIntegerToFloat",
              "com.microsoft.MatMulNBits"},
             "its scales are chosen at run time; compile the float model")
      .StartsWith("Random", "it draws random numbers")
      .StartsWith("com.microsoft.",
                  "it is ONNX Runtime's own; compile the model as it was "
                  "before ONNX Runtime optimized it")
      .Default("unknown operator");
}

} // namespace mlir::armedge::from_onnx

namespace mlir::armedge {

std::vector<OperatorFamily> listOnnxOperatorFamilies() {
  return listFamilies<from_onnx::OperatorTable>(from_onnx::kOnnxFamilies);
}

} // namespace mlir::armedge
