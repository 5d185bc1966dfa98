#include "Utils/SignalFilters.h"
#include "Decompositions/Decompositions.h"
#include "Utils/Matchers.h"
#include "Utils/PlainLayers.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Kernels/Movement.h"
#include <cmath>

namespace mlir::armedge {

/// Rounds the weights to 8 bits. What that leaves over multiplies a second
/// channel, which is a smaller copy of the first.
static void addLowDigits(ConvOp conv) {
  static constexpr float kBase = 64;
  HostTensor high = getStoredTensor(conv.getWeight()).clone();
  HostTensor low = high.clone();
  size_t taps = high.getNumElements() / high.getDim(0);
  for (int64_t row : llvm::seq(high.getDim(0))) {
    MutableArrayRef<float> weights =
        high.mutableValues<float>().slice(row * taps, taps);
    auto [least, most] = std::ranges::minmax(weights);
    float step = std::max(-least, most) / INT8_MAX;
    for (auto [weight, rest] : llvm::zip_equal(
             weights, low.mutableValues<float>().slice(row * taps, taps))) {
      weight = step > 0 ? std::nearbyint(weight / step) * step : weight;
      rest = (rest - weight) * kBase;
    }
  }
  OpBuilder builder(conv);
  GraphBuilder graph(builder, conv.getLoc());
  Operation *previous = conv->getPrevNode();
  Value smaller = graph.binary(BinaryKind::mul, conv.getInput(),
                               graph.literal(1 / double(kBase)));
  conv.getInputMutable().set(graph.concat({conv.getInput(), smaller}, 1));
  passOnMarks(conv, previous);
  setWeights(conv, concatenate({high, low}, 1));
}

void widenSignalFilters(Value signal) {
  // The bound keeps passes linear.
  static constexpr int kMaxSteps = 32;
  for (int steps = 0; steps < kMaxSteps; ++steps) {
    Operation *op = signal.getDefiningOp();
    auto conv = dyn_cast_if_present<ConvOp>(op);
    if (std::optional<AffineStep> step = AffineStep::of(signal)) {
      signal = step->input;
    } else if (matchMove(signal) || isa_and_present<PadOp>(op)) {
      signal = op->getOperand(0);
    } else if (conv && getShape(conv.getInput())[1] == 1 &&
               !conv.getTransposed() && isStored(conv.getWeight()) &&
               !op->hasAttr(kKeepFloatMark)) {
      signal = conv.getInput();
      addLowDigits(conv);
    } else {
      return;
    }
  }
}

} // namespace mlir::armedge
