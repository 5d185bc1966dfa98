#include "Wiring.h"
#include "llvm/ADT/Twine.h"

namespace mlir::armedge {

void Wiring::refuse(const Twine &reason) {
  if (obstacle.empty())
    obstacle = reason.str();
}

std::optional<Wiring::Content> Wiring::read(const FileTensor &tensor,
                                            ArrayRef<Stage> stages) {
  auto content = contents.find(tensor.place);
  if (content != contents.end() &&
      llvm::is_contained(stages, content->second.stage))
    return content->second;
  refuse("it keeps state, or has a tensor that does not pass straight between "
         "the caller and the NPU");
  return std::nullopt;
}

void Wiring::addInput(const FileTensor &input) {
  contents[input.place] = {Stage::Input, {inputs.size(), input}};
  inputs.push_back(input);
}

void Wiring::quantize(const FileTensor &reals, const FileTensor &codes) {
  if (reals.dtype != DType::F32 || !codes.encoding)
    refuse("the CPU converts between two types of codes");
  if (std::optional<Content> content = read(reals, Stage::Input))
    contents[codes.place] = {Stage::Quantized, {content->link.source, codes}};
}

void Wiring::dequantize(const FileTensor &codes, const FileTensor &reals) {
  if (std::optional<Content> content = read(codes, Stage::Result))
    contents[reals.place] = {Stage::Dequantized, {content->link.source, codes}};
}

void Wiring::callStream(size_t index, ArrayRef<FileTensor> arguments,
                        ArrayRef<FileTensor> results) {
  if (std::exchange(stream, index))
    refuse("it is split into several command streams");
  for (const FileTensor &argument : arguments)
    if (auto content = read(argument, {Stage::Input, Stage::Quantized}))
      feeds.push_back(content->link);
  for (auto [source, result] : llvm::enumerate(results))
    contents[result.place] = {Stage::Result, {source, result}};
}

void Wiring::addOutput(const FileTensor &output) {
  if (auto content = read(output, {Stage::Result, Stage::Dequantized}))
    outputs.push_back(content->stage == Stage::Result
                          ? Link{content->link.source, output}
                          : content->link);
}

} // namespace mlir::armedge
