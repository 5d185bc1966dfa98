#include "armedge/Execution/CommandStream/CopyWeights.h"

#include "Decode/Payload.h"
#include "Patch/StreamEditor.h"

namespace mlir::armedge::npu {

static constexpr int kWeightBases[] = {reg::WeightBase, reg::Weight1Base,
                                       reg::Weight1Base + 2,
                                       reg::Weight1Base + 4},
                     kScaleBases[] = {reg::ScaleBase, reg::Scale1Base};

ArrayRef<Span> getWeightSpans(const Kernel &kernel) {
  const auto *convolution = std::get_if<Convolution>(&kernel.work);
  return convolution ? ArrayRef(convolution->streams) : ArrayRef<Span>();
}

ArrayRef<Span> getScaleSpans(const Kernel &kernel) {
  return kernel.stage.records ? ArrayRef(kernel.stage.records->streams)
                              : ArrayRef<Span>();
}

/// Where each stream has its copy, by its offset and size.
using StreamCopies = std::map<std::pair<int64_t, int64_t>, int64_t>;

/// The streams of one kind share a region, so all move or none.
static void pointAtCopies(ArrayRef<Span> streams, int regionCode,
                          ArrayRef<int> baseCodes, const StreamCopies &copies,
                          StreamEditor::Registers &registers) {
  StreamEditor::Registers moved;
  for (auto [stream, code] : llvm::zip(streams, baseCodes)) {
    if (stream.size == 0)
      continue;
    auto copy = copies.find({stream.offset, stream.size});
    if (stream.region != kConstantRegion || copy == copies.end())
      return;
    moved[regionCode] = kScratchRegion;
    moved[code] = copy->second;
  }
  registers.merge(moved);
}

Expected<std::string>
copyWeightsFirst(StringRef payload, ArrayRef<Span> streams, int64_t address) {
  CommandStream stream;
  if (Error error = stream.decode(payload))
    return error;
  StreamEditor editor(getCommandBytes(payload));
  StreamCopies copies;
  for (const Span &span : streams) {
    editor.insert(Opcode::DmaStart, {{reg::DmaSourceRegion, kConstantRegion},
                                     {reg::DmaTargetRegion, kScratchRegion},
                                     {reg::DmaSource, span.offset},
                                     {reg::DmaTarget, address},
                                     {reg::DmaLength, span.size}});
    editor.insert(Opcode::DmaWait);
    copies[{span.offset, span.size}] = address;
    address += span.size;
  }
  for (const Command &command : stream.commands) {
    const auto *kernel = std::get_if<Kernel>(&command.operation);
    if (!kernel)
      continue;
    StreamEditor::Registers changes;
    pointAtCopies(getWeightSpans(*kernel), reg::WeightRegion, kWeightBases,
                  copies, changes);
    pointAtCopies(getScaleSpans(*kernel), reg::ScaleRegion, kScaleBases, copies,
                  changes);
    editor.replace(command);
    editor.runChanged(changes);
  }
  std::string patched(payload);
  setCommandBytes(patched, editor.finish());
  return patched;
}

} // namespace mlir::armedge::npu
