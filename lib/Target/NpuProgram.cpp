#include "armedge/Target/NpuProgram.h"

namespace mlir::armedge {

npu::Job NpuProgram::getJob() const {
  npu::Job job{commands, weights, scratchSize, fastScratchSize};
  for (auto [tensors, spans] :
       {std::pair{&inputs, &job.inputs}, {&outputs, &job.outputs}})
    for (const NpuTensor &tensor : *tensors) {
      // A file's sizes may be anything.
      double size = double(tensor.elementSize);
      for (int64_t dimension : tensor.shape)
        size *= double(dimension);
      spans->push_back({int(tensor.region), tensor.offset,
                        int64_t(std::clamp(size, -1.0, 0x1p40))});
    }
  return job;
}

} // namespace mlir::armedge
