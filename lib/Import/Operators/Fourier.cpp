// Reads the arguments of `torch.fft`, `torch.stft` and `torch.istft`.

#include "Core/Recipes.h"
#include "Operators/Complex.h"

namespace mlir::armedge {

using DftHalf = Dft::Half;

/// Transforms along `axes`, of which only the last has a `half`. Each is
/// divided by its length to the power of `damping`. `lastLength` is that of the
/// last where the result does not tell it.
static Results transformAxes(Call &call, ComplexTensor z, Shape axes,
                             bool isInverse, DftHalf half, double damping,
                             int64_t lastLength = -1) {
  ArrayRef<int64_t> shape = call.getResultMeta().shape;
  if (!call.require(!axes.empty() && !shape.empty() &&
                        int64_t(shape.size()) == getRank(z.real),
                    "it transforms no axis"))
    return {};
  for (int64_t &axis : axes)
    axis = call.wrapAxis(axis, getRank(z.real));
  int64_t halved = axes.back();
  // The signal is real before the first step, or after the last.
  if (half == DftHalf::Result)
    std::ranges::reverse(axes);
  for (int64_t axis : axes) {
    int64_t size = call.getStaticSize(z.real, axis);
    Dft dft{shape[axis], isInverse, axis == halved ? half : DftHalf::None};
    if (dft.half == DftHalf::Result)
      dft.length = lastLength < 0 ? size : lastLength;
    if (!call.require(
            !ShapedType::isDynamic(dft.length),
            "its length is dynamic; export the model with a fixed one"))
      return {};
    dft.factor = std::pow(double(dft.length), -damping);
    z = transformAxis(call, z, axis, dft);
  }
  return getComplexResults(call, z);
}

/// `rank` is the number of axes by default, or 0 for all.
static BuildFunction fourierTransform(bool isInverse, DftHalf half,
                                      int64_t rank) {
  return [=](Call &call) {
    ComplexTensor z = getComplexOperand(call, 0);
    Shape lengths = call.integers(rank == 1 ? "n" : "s");
    Shape axes = call.integers("dim");
    int64_t count = rank;
    if (rank == 0)
      count = lengths.empty() ? getRank(z.real) : int64_t(lengths.size());
    if (axes.empty())
      llvm::append_range(axes, llvm::seq<int64_t>(-count, 0));
    StringRef norm = call.text("norm", "backward");
    double damping = norm == (isInverse ? "backward" : "forward") ? 1 : 0;
    return transformAxes(call, z, axes, isInverse, half,
                         norm == "ortho" ? 0.5 : damping,
                         lengths.empty() ? -1 : lengths.back());
  };
}

/// The three operators into which PyTorch decomposes the others.
static Results transformAsCore(Call &call, bool isInverse, DftHalf half) {
  call.ignore({"last_dim_size"});
  ComplexTensor z = getComplexOperand(call, 0);
  Shape axes = call.integers("dim");
  return transformAxes(call, z, axes, isInverse, half,
                       call.real("normalization") / 2);
}

static BuildFunction shiftSpectrum(bool isInverse) {
  return [isInverse](Call &call) {
    Value result = call.tensor(0);
    for (int64_t axis : call.axes("dim", result)) {
      int64_t cut = (call.getStaticSize(result, axis) + !isInverse) / 2;
      result = call.concat({call.slice(result, axis, cut, INT64_MAX),
                            call.slice(result, axis, 0, cut)},
                           axis);
    }
    return result;
  };
}

static BuildFunction listFrequencies(bool isOneSided) {
  return [isOneSided](Call &call) -> Value {
    call.ignore({"device"});
    int64_t length = call.integer("n");
    double span = double(length) * call.real("d", 1);
    if (!requireTableSize(call, length))
      return {};
    HostTensor table =
        HostTensor::allocate(DType::F32, isOneSided ? length / 2 + 1 : length);
    for (auto [index, value] : llvm::enumerate(table.mutableValues<float>())) {
      auto bin = int64_t(index);
      value = float(
          double(isOneSided || 2 * bin < length ? bin : bin - length) / span);
    }
    return makeTable(call, table);
  };
}

namespace {
/// The arguments that `stft` and `istft` have in common.
struct ShortTimeArguments {
  explicit ShortTimeArguments(Call &call)
      : dft{call.integer("n_fft")},
        hop(call.integer("hop_length", dft.length / 4)) {
    Type real = call.builder.getF32Type();
    int64_t width = call.integer("win_length", dft.length);
    int64_t spare = dft.length - width;
    if (!call.require(width > 0 && spare >= 0,
                      "its window does not fit into a frame") ||
        !requireTableSize(call, dft.length))
      return;
    window = call.has("window")
                 ? call.tensor("window")
                 : call.full(call.getSizes(Shape{width}), 1, real);
    window =
        call.create<PadOp>(real, PadMode::constant, window, Shape{spare / 2},
                           Shape{spare - spare / 2}, 0.0);
    if (call.flag("normalized"))
      dft.factor = 1 / std::sqrt(double(dft.length));
  }

  Dft dft;
  int64_t hop;
  Value window;
};
} // namespace

/// Gives `z` a leading axis for the batch, unless it has `rank` axes already.
static ComplexTensor addMissingBatch(Call &call, ComplexTensor z,
                                     int64_t rank) {
  if (getRank(z.real) == rank)
    return z;
  return z.map([&](Value part) { return call.unsqueeze(part, 0); });
}

static Results buildStft(Call &call) {
  call.ignore({"return_complex"});
  call.require(!call.flag("align_to_window"),
               "align_to_window is not supported; pad the signal instead");
  ComplexTensor z = getComplexOperand(call, 0);
  bool hasBatch = getRank(z.real) == 2;
  auto [dft, hop, window] = ShortTimeArguments(call);
  if (call.flag("onesided", !z.imaginary))
    dft.half = DftHalf::Result;
  std::optional<PadMode> mode =
      symbolizePadMode(call.text("pad_mode", "reflect"));
  if (!call.requireRank(z.real, 1, 2) ||
      !call.require(mode.has_value(), "its mode of padding is unknown"))
    return {};
  z = addMissingBatch(call, z, 2);
  // `torch.stft` pads by itself, and calls the overload that has no `center`.
  if (call.flag("center", call.getTarget().ends_with(".center"))) {
    Shape margin{0, dft.length / 2};
    z = z.map([&](Value part) {
      return call.create<PadOp>(call.builder.getF32Type(), *mode, part, margin,
                                margin, 0.0);
    });
  }
  z = transformFrames(call, z, window, hop, dft);
  if (call.isRefused())
    return {};
  z = z.map([&](Value part) {
    part = call.transpose(part, 1, 2);
    return hasBatch ? part : call.squeeze(part, 0);
  });
  return call.getNumResults() == 1 ? z.toPairs(call)
                                   : getComplexResults(call, z);
}

static Results buildInverseStft(Call &call) {
  call.ignore({"return_complex"});
  ComplexTensor z = getComplexOperand(call, 0);
  bool hasBatch = getRank(z.real) == 3;
  auto [dft, hop, window] = ShortTimeArguments(call);
  if (!call.requireRank(z.real, 2, 3))
    return {};
  z = addMissingBatch(call, z, 3);
  int64_t bins = call.getStaticSize(z.real, 1);
  // Of a whole spectrum too, a real result takes only the first half.
  call.require(!call.flag("onesided") || bins == dft.length / 2 + 1,
               "its spectrum does not have the bins of a frame");
  dft.half = call.getNumResults() == 1 ? DftHalf::Input : DftHalf::None;
  dft.isInverse = true;
  dft.factor = 1 / (dft.factor * double(dft.length));
  Value envelope =
      overlapSquaredWindows(call, window, hop, call.getSize(z.real, 2));
  z = overlapFrames(
      call, z.map([&](Value part) { return call.transpose(part, 1, 2); }),
      window, hop, dft);
  if (call.isRefused())
    return {};

  int64_t start = call.flag("center", true) ? dft.length / 2 : 0;
  int64_t end = start > 0 ? -start : INT64_MAX;
  if (call.has("length"))
    end = start + call.integer("length");
  Value gain =
      call.unary(UnaryKind::reciprocal, call.slice(envelope, 1, start, end));
  return getComplexResults(call, z.map([&](Value part) {
    part = multiply(call, call.slice(part, 1, start, end), gain);
    if (call.has("length"))
      part = call.create<PadOp>(
          call.builder.getF32Type(), PadMode::constant, part, Shape{0, 0},
          Shape{0, end - start - call.getStaticSize(part, 1)}, 0.0);
    return hasBatch ? part : call.squeeze(part, 0);
  }));
}

void addFourierOperators(OperatorTable &table) {
  table.add("stft", buildStft);
  table.add("istft", buildInverseStft);
  for (auto [suffix, rank] : {std::pair("", 1), {"2", 2}, {"n", 0}})
    for (auto [name, isInverse, half] :
         {std::tuple("fft", false, DftHalf::None),
          {"ifft", true, DftHalf::None},
          {"rfft", false, DftHalf::Result},
          {"irfft", true, DftHalf::Input},
          {"hfft", false, DftHalf::Input},
          {"ihfft", true, DftHalf::Result}})
      table.add((Twine("fft_") + name + suffix).str(),
                fourierTransform(isInverse, half, rank));
  table.add("_fft_r2c", [](Call &call) {
    return transformAsCore(call, /*isInverse=*/false,
                           call.flag("onesided") ? DftHalf::Result
                                                 : DftHalf::None);
  });
  table.add("_fft_c2r", [](Call &call) {
    return transformAsCore(call, /*isInverse=*/true, DftHalf::Input);
  });
  table.add("_fft_c2c", [](Call &call) {
    return transformAsCore(call, !call.flag("forward"), DftHalf::None);
  });
  table.add("fft_fftshift", shiftSpectrum(/*isInverse=*/false));
  table.add("fft_ifftshift", shiftSpectrum(/*isInverse=*/true));
  table.add("fft_fftfreq", listFrequencies(/*isOneSided=*/false));
  table.add("fft_rfftfreq", listFrequencies(/*isOneSided=*/true));
  addComplexOperators(table);
}

} // namespace mlir::armedge
