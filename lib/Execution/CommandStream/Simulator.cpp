#include "armedge/Execution/CommandStream/Simulator.h"

#include "Arithmetic/Arithmetic.h"
#include "Memory/Hazards.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge::npu {

namespace {
class CheckedStream : public Simulator {
public:
  CheckedStream(CommandStream stream, Job job, const RegionSizes &sizes)
      : stream(std::move(stream)), job(std::move(job)), sizes(sizes) {}

  std::string getAccelerator() const override {
    return stream.hardware.getName();
  }
  Expected<std::vector<std::string>>
  run(ArrayRef<StringRef> inputs) const override;

private:
  CommandStream stream;
  Job job;
  RegionSizes sizes;
  mutable WeightCache weights;
};
} // namespace

Expected<std::vector<std::string>>
CheckedStream::run(ArrayRef<StringRef> inputs) const {
  if (!llvm::equal(inputs, job.inputs, [](StringRef bytes, const Span &span) {
        return int64_t(bytes.size()) == span.size;
      }))
    return makeFault("its inputs are not as many or as large as those given");
  Memory memory(sizes, job.constants);
  for (auto [span, bytes] : llvm::zip(job.inputs, inputs))
    memory.write(span, bytes);

  std::vector<int64_t> kept;
  for (const Command &command : stream.commands) {
    const auto *kernel = std::get_if<Kernel>(&command.operation);
    const auto *dma = std::get_if<Dma>(&command.operation);
    if (Error error = kernel ? runKernel(*kernel, memory, weights, kept)
                      : dma  ? memory.copy(*dma)
                             : Error::success())
      return locate(std::move(error), command);
  }

  std::vector<std::string> outputs;
  for (const Span &span : job.outputs)
    outputs.emplace_back(llvm::toStringRef(memory.read(span)));
  return outputs;
}

Expected<std::unique_ptr<Simulator>> Simulator::create(const Job &job) {
  CommandStream stream;
  if (Error error = stream.decode(job.payload))
    return error;
  Expected<RegionSizes> sizes = checkHazards(stream, job);
  if (!sizes)
    return sizes.takeError();
  return std::make_unique<CheckedStream>(std::move(stream), job, *sizes);
}

} // namespace mlir::armedge::npu
