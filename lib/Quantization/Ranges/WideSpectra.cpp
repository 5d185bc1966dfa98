#include "Ranges/WideSpectra.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

static constexpr StringLiteral kQuietBandsReason =
    "8 bits would lose the quiet bands of a spectrum";

/// A filter from one channel to one, such as a pre-emphasis, is no layer here.
static bool isLayerOfNetwork(Operation *op) {
  auto layer = dyn_cast<WeightedOpInterface>(op);
  return layer ? layer.getNumInputChannels() * layer.getNumOutputChannels() > 1
               : isa<MatmulOp>(op);
}

/// A resampler has many outputs, and reads its signal in two digits.
static bool isSignalFilter(Operation *op) {
  auto conv = dyn_cast<ConvOp>(op);
  return conv && getShape(conv.getInput())[1] <= 2;
}

/// Whether a layer reads the codes of `value`, wherever they are moved.
static bool reachesLayer(Value value) {
  llvm::SmallSetVector<Value, 8> codes;
  codes.insert(value);
  for (size_t next = 0; next < codes.size(); ++next)
    for (Operation *user : codes[next].getUsers()) {
      if (isLayerOfNetwork(user))
        return true;
      if (isa<ObserveOp>(user) || getEffectiveRole(user) == QuantRole::Shared)
        codes.insert_range(user->getResults());
    }
  return false;
}

void markWideSpectra(func::FuncOp function) {
  DenseSet<Value> signals, levels;
  for (auto spectrum : function.getOps<LogSpectrumOp>()) {
    signals.insert(spectrum.getInput());
    levels.insert(spectrum);
    if (auto input = spectrum.getInput().getDefiningOp<ObserveOp>();
        input && input.getBits() < 16)
      emitWarning(spectrum.getLoc())
          << kQuietBandsReason
          << "; give this layer and its input the scheme a16w8";
  }
  auto mark = [](Operation &op) {
    if (auto observer = dyn_cast<ObserveOp>(op))
      markNeedsInt16(observer, kQuietBandsReason);
  };
  auto holdsAny = [](const DenseSet<Value> &set, ValueRange values) {
    return llvm::any_of(values,
                        [&](Value value) { return set.contains(value); });
  };
  for (Operation &op : llvm::reverse(function.front()))
    if (holdsAny(signals, op.getResults()) &&
        (isSignalFilter(&op) || !isLayerOfNetwork(&op))) {
      mark(op);
      signals.insert_range(op.getOperands());
    }
  for (Operation &op : function.front())
    if (holdsAny(levels, op.getOperands()) &&
        !(isa<ObserveOp>(op) && reachesLayer(op.getResult(0)))) {
      mark(op);
      levels.insert_range(op.getResults());
    }
}

} // namespace mlir::armedge
