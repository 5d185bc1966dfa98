#include "Formats.h"
#include "Tflite/Reading.h"
#include "llvm/Support/Format.h"

namespace mlir::armedge::tflite {

static std::string describeTensor(FlatTable tensor) {
  std::optional<DType> dtype = getDType(tensor);
  std::string text = llvm::formatv(
      "{0}: {1} {2}", tensor.bytes(TensorSlot::Name),
      dtype ? getDTypeName(*dtype) : "other", formatShape(getShape(tensor)));
  FlatTable quantization = tensor.table(TensorSlot::Quantization);
  auto scales = quantization.vector<float>(QuantizationParametersSlot::Scale);
  auto zeroPoints =
      quantization.vector<int64_t>(QuantizationParametersSlot::ZeroPoint);
  if (scales.size() == 1 && zeroPoints.size() == 1)
    llvm::raw_string_ostream(text) << llvm::format(", scale %.4g", scales[0])
                                   << ", zero point " << zeroPoints[0];
  return text;
}

static void describeOperator(FlatTable model, FlatTable graph, FlatTable op,
                             Description &description) {
  FlatTable code = model.table(ModelSlot::OperatorCodes,
                               op.scalar<uint32_t>(OperatorSlot::OpcodeIndex));
  std::string name = getOperatorName(code);
  description.add("Operator", name);
  auto operands = op.vector<int32_t>(OperatorSlot::Inputs);
  if (name != kNpuOperator || operands.size() < 4)
    return;
  auto getOperand = [&](size_t index) {
    return graph.table(SubGraphSlot::Tensors, operands[index]);
  };
  auto getSize = [&](size_t index) {
    return countElements(getShape(getOperand(index)));
  };
  description.addCommands(
      model
          .table(ModelSlot::Buffers,
                 getOperand(0).scalar<uint32_t>(TensorSlot::Buffer))
          .bytes(BufferSlot::Data));
  description.addSize("Weights", getSize(1));
  description.addSize("Scratch", getSize(2));
  if (operands[3] != operands[2])
    description.addSize("Fast scratch", getSize(3));
}

Error describeTflite(StringRef bytes, Description &description) {
  FlatFile file{bytes};
  FlatTable model = FlatTable::getRoot(file);
  FlatTable graph = model.table(ModelSlot::Subgraphs, 0);
  description.add("Form", "TensorFlow Lite model");
  for (auto [label, slot] : {std::pair{"Input", SubGraphSlot::Inputs},
                             {"Output", SubGraphSlot::Outputs}})
    for (int32_t index : graph.vector<int32_t>(slot))
      description.add(
          label, describeTensor(graph.table(SubGraphSlot::Tensors, index)));
  for (size_t index = 0; index < graph.count(SubGraphSlot::Operators); ++index)
    describeOperator(model, graph, graph.table(SubGraphSlot::Operators, index),
                     description);
  return file.isDamaged ? makeError("it is damaged or truncated")
                        : Error::success();
}

} // namespace mlir::armedge::tflite
