// Follows the elements of a tensor back to the frames of a signal.

#ifndef ARMEDGE_LEGALIZATION_UTILS_SPECTRUMTRACER_H
#define ARMEDGE_LEGALIZATION_UTILS_SPECTRUMTRACER_H

#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/SetVector.h"
#include <map>

namespace mlir::armedge {

/// How a layer cuts a signal into frames.
struct Framing {
  bool operator==(const Framing &) const = default;

  /// It holds `rows` signals, one after the other.
  Value signal;
  int64_t rows = 0, length = 0, hop = 0, padBefore = 0, padAfter = 0;
};

/// What each element of a tensor is of which frame. Moves are simply evaluated
/// on these numbers, so it does not matter how a model lays out its spectrum.
struct SpectrumTrace {
  enum class Level {
    /// A term is one channel of a layer, times a factor.
    Part,
    /// The square of such a term.
    Square,
    /// A term is a weighted sum of the levels of bins, as `log_spectrum`
    /// defines them, and of a constant.
    Band,
  };

  /// Whole numbers as floats, in the tensor's shape.
  HostTensor frames, terms;
  Level level = Level::Part;
  double exponent = 2;
  /// Added to each power; a negative one stands for a floor under it instead.
  double eps = 0;
  /// An element adds up its term for so many frames, as a sum over channels
  /// does. If they are several, `frames` numbers such groups.
  int64_t summands = 1;
};

bool variesAlong(const HostTensor &numbers, int64_t axis);

class SpectrumTracer {
public:
  /// Weights by channel, or by bin.
  using Term = std::map<int64_t, double>;
  using Result = std::optional<SpectrumTrace>;
  /// The key of a term's constant.
  static constexpr int64_t kConstant = -1;

  /// Null unless all that leads to `value` is part of one signal's spectrum.
  Result trace(Value value);
  /// The trace of what `move` makes of its first operands.
  Result applyMove(Operation *move, ArrayRef<SpectrumTrace> inputs);

  const Term &getTerm(float number) const { return terms[size_t(number)]; }
  /// The frames that `number` stands for in `trace`.
  std::vector<float> getFrames(const SpectrumTrace &trace, float number) const {
    return trace.summands > 1 ? groups[size_t(number)] : std::vector{number};
  }
  /// The weights that give the real or the imaginary part of `bin`.
  SmallVector<float> getBasis(int64_t bin, int64_t part) const;

  Framing framing;
  /// The ops that were traced, producers first.
  llvm::SetVector<Operation *> ops;

private:
  Result traceOp(Operation *op);
  Result traceLayer(WeightedOpInterface layer);
  Result traceAll(ValueRange values, SmallVectorImpl<SpectrumTrace> &traces);
  Result scale(const SpectrumTrace &input, const HostTensor &factors);
  Result shift(SpectrumTrace input, double offset);
  Result limit(SpectrumTrace input, double low, double high);
  Result raise(SpectrumTrace input, double exponent);
  Result mix(const SpectrumTrace &input, const HostTensor &matrix,
             int64_t axis);
  Result addFrames(SpectrumTrace input, int64_t axis);
  Result addUp(SpectrumTrace input, ArrayRef<int64_t> axes, bool averages);

  float number(const Term &term);
  bool allTerms(const SpectrumTrace &input,
                function_ref<bool(const Term &)> holds) const;
  /// The weight of all terms, if each is one bin and they agree, or else 0.
  double getSharedWeight(const SpectrumTrace &input) const;
  /// `function` gets each weight, and the element's own of the `arguments`.
  SpectrumTrace mapWeights(SpectrumTrace input, const HostTensor &arguments,
                           function_ref<double(double, double)> function);

  DenseMap<Value, Result> known;
  std::vector<Term> terms;
  std::map<Term, float> termNumbers;
  std::vector<std::vector<float>> groups;
  std::map<std::vector<float>, float> groupNumbers;
  std::vector<ArrayRef<float>> channels;
  /// The terms of each bin's two parts.
  std::vector<std::array<float, 2>> bins;
  std::map<std::array<float, 2>, int64_t> binNumbers;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_SPECTRUMTRACER_H
