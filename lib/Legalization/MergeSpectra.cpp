#include "Decompositions/Decompositions.h"
#include "Utils/Matchers.h"
#include "Utils/PlainLayers.h"
#include "Utils/SpectrumTracer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Kernels/Movement.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include <cmath>
#include <numbers>

namespace mlir::armedge {

#define GEN_PASS_DEF_MERGESPECTRAPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// `unit * log(clamp(factor * moves(source) + offset, low, high))`
struct GuardedLog {
  static std::optional<GuardedLog> of(UnaryOp op);

  /// Takes in the op that gives `source`, if it is of this form.
  bool absorbSource();
  void absorbClamp(double least, double most) {
    std::tie(low, high) =
        std::pair(std::clamp(factor * least + offset, low, high),
                  std::clamp(factor * most + offset, low, high));
  }

  Value source;
  double unit = 1, offset = 0, factor = 1, low = 0, high = INFINITY;
  /// The op nearest to the source comes last.
  SmallVector<Operation *> ops;
};

bool GuardedLog::absorbSource() {
  Operation *op = source.getDefiningOp();
  if (!op || op->hasAttr(kKeepFloatMark))
    return false;
  Value input = op->getNumOperands() > 0 ? op->getOperand(0) : nullptr;
  if (std::optional<AffineStep> step = AffineStep::of(source)) {
    if (step->factor <= 0)
      return false;
    offset += factor * step->offset;
    factor *= step->factor;
    input = step->input;
  } else if (auto clamp = dyn_cast<ClampOp>(op)) {
    double most = clamp.getUpperBound();
    absorbClamp(std::min(clamp.getLowerBound(), most), most);
  } else if (bool isFloor = match<BinaryOp>(source, BinaryKind::max) != nullptr;
             isFloor || match<BinaryOp>(source, BinaryKind::min)) {
    Value other = op->getOperand(1);
    if (isFixedScalar(input))
      std::swap(input, other);
    if (!isFixedScalar(other) || input.getType() != source.getType())
      return false;
    double bound = *getStoredScalar(other);
    absorbClamp(isFloor ? bound : -INFINITY, isFloor ? INFINITY : bound);
  } else if (matchRoot(source) && offset == 0) {
    unit /= 2;
    for (double *number : {&factor, &low, &high})
      *number *= *number;
  } else if (!matchMove(source)) {
    return false;
  }
  ops.push_back(op);
  source = input;
  return true;
}

std::optional<GuardedLog> GuardedLog::of(UnaryOp op) {
  GuardedLog log{op.getInput()};
  if (op.getKind() == UnaryKind::log2)
    log.unit = std::numbers::log2e;
  else if (op.getKind() == UnaryKind::log10)
    log.unit = std::numbers::log10e;
  else if (op.getKind() == UnaryKind::log1p)
    log.offset = 1;
  else if (op.getKind() != UnaryKind::log)
    return std::nullopt;
  // The bound keeps the pass linear.
  static constexpr size_t kMaxOps = 16;
  while (log.ops.size() < kMaxOps && log.absorbSource())
    continue;
  if (!isFloatTensor(log.source.getType()) || !(log.high > 0) ||
      !(log.offset >= 0) || !std::isfinite(log.offset + log.factor))
    return std::nullopt;
  return log;
}

/// A traced tensor as a matrix, with a row for each frame.
struct FramesByBands {
  /// Null unless the frame changes along some axes, and the band along others.
  static std::optional<FramesByBands> of(const SpectrumTrace &trace);

  /// The axes of the tensor, those of the bands last.
  Shape order;
  SmallVector<int64_t> frames;
  SmallVector<float> terms;
};

bool variesAlong(const HostTensor &numbers, int64_t axis) {
  HostTensor first = sliceAxis(numbers, axis, 0, 1);
  HostTensor repeated = first.broadcastTo(numbers.getShape());
  return repeated.values<float>() != numbers.values<float>();
}

std::optional<FramesByBands> FramesByBands::of(const SpectrumTrace &trace) {
  FramesByBands layout;
  Shape bandAxes;
  int64_t bands = 1;
  for (auto [axis, size] : llvm::enumerate(trace.terms.getShape())) {
    bool isOfBands = variesAlong(trace.terms, int64_t(axis));
    if (isOfBands && variesAlong(trace.frames, int64_t(axis)))
      return std::nullopt;
    (isOfBands ? bandAxes : layout.order).push_back(int64_t(axis));
    bands *= isOfBands ? size : 1;
  }
  layout.order.append(bandAxes);
  HostTensor frames = trace.frames.permuted(layout.order);
  HostTensor terms = trace.terms.permuted(layout.order);
  for (int64_t at = 0; at < frames.getNumElements(); at += bands)
    layout.frames.push_back(int64_t(frames.values<float>()[at]));
  layout.terms.assign(terms.values<float>().take_front(bands));
  return layout;
}

/// The stored operands of `armedge.log_spectrum`.
struct SpectrumMatrices {
  /// Null if the op would not be worth its cost. Bins that no band reads are
  /// left out.
  static std::optional<SpectrumMatrices> of(const SpectrumTracer &tracer,
                                            const SpectrumTrace &trace,
                                            ArrayRef<float> terms,
                                            double factor);

  HostTensor basis, filters;
  double eps;
};

std::optional<SpectrumMatrices>
SpectrumMatrices::of(const SpectrumTracer &tracer, const SpectrumTrace &trace,
                     ArrayRef<float> terms, double factor) {
  // Mel filters read each bin twice, and the op takes time for each reading.
  static constexpr int64_t kMaxReadings = 4, kMaxWeights = 1 << 26;
  llvm::MapVector<int64_t, int64_t> bins;
  int64_t readings = 0, bands = terms.size();
  bool arePlain = true;
  for (float number : terms) {
    const SpectrumTracer::Term &term = tracer.getTerm(number);
    for (int64_t bin : llvm::make_first_range(term))
      bins.try_emplace(bin, bins.size());
    readings += int64_t(term.size());
    arePlain = arePlain && term.size() == 1 &&
               term.begin()->second == tracer.getTerm(terms[0]).begin()->second;
  }
  int64_t count = bins.size(), length = tracer.framing.length;
  if (bands < 2 || count == 0 || readings > kMaxReadings * count ||
      count * std::max(2 * length, bands) > kMaxWeights)
    return std::nullopt;

  SpectrumMatrices matrices{
      HostTensor::allocate(DType::F32, {2, count, length}), {}, trace.eps};
  double gain = 1;
  if (arePlain && count == bands) {
    gain = std::pow(factor * tracer.getTerm(terms[0]).begin()->second,
                    1 / trace.exponent);
    matrices.eps *= gain * gain;
  } else {
    matrices.filters = HostTensor::filled(DType::F32, {bands, count}, 0);
    for (auto [band, number] : llvm::enumerate(terms))
      for (auto [bin, weight] : tracer.getTerm(number))
        matrices.filters.mutableValues<float>()[band * count + bins[bin]] =
            float(factor * weight);
  }
  float *next = matrices.basis.mutableValues<float>().data();
  for (int64_t part : {0, 1})
    for (int64_t bin : bins.keys())
      for (float weight : tracer.getBasis(bin, part))
        *next++ = float(gain * weight);
  return matrices;
}

/// Whether the lowering takes such frames, and holds such logarithms.
bool fitsLogSpectrum(const Framing &framing, double exponent,
                     const TargetLimits &limits) {
  static constexpr double kLeastExponent = 0.5, kMostExponent = 4;
  return exponent >= kLeastExponent && exponent <= kMostExponent &&
         std::max(framing.rows, 2 * framing.length) <= limits.maxAxis &&
         llvm::divideCeilSigned(framing.length, framing.hop) <=
             limits.maxConvKernelArea;
}

Value buildPaddedRows(const Framing &framing, GraphBuilder &graph) {
  Value rows = graph.reshape(framing.signal, Shape{framing.rows, -1});
  if (framing.padBefore + framing.padAfter == 0)
    return rows;
  return graph.create<PadOp>(graph.builder.getF32Type(), PadMode::constant,
                             rows, Shape{0, framing.padBefore},
                             Shape{0, framing.padAfter}, 0.0);
}

/// Puts the elements of `spectrum` where the model has them, in `shape`.
Value restoreLayout(Value spectrum, const FramesByBands &layout,
                    ArrayRef<int64_t> shape, GraphBuilder &graph) {
  ArrayRef<int64_t> frames = layout.frames;
  int64_t count = frames.size(), first = frames.front();
  Value rows = graph.reshape(spectrum, Shape{-1, getShape(spectrum).back()});
  if (!llvm::equal(frames, llvm::seq(first, first + count)))
    rows = graph.create<TakeOp>(
        graph.builder.getF32Type(), rows,
        graph.constant(HostTensor::copyOf(count, frames), "frames"),
        int64_t(0));
  else if (count < getShape(rows).front())
    rows = graph.slice(rows, 0, first, first + count);
  return graph.permute(
      graph.reshape(rows, applyPermutation(shape, layout.order)),
      invertPermutationVector(layout.order));
}

bool mergeSpectrum(Operation *op) {
  auto unary = dyn_cast<UnaryOp>(op);
  std::optional<GuardedLog> log = unary ? GuardedLog::of(unary) : std::nullopt;
  if (!log || isKnownAheadOfTime(log->source))
    return false;
  SpectrumTracer tracer;
  SpectrumTracer::Result trace = tracer.trace(log->source);
  for (Operation *step : llvm::reverse(log->ops))
    if (trace && matchMove(step->getResult(0)))
      trace = tracer.applyMove(step, *trace);
  if (!trace || trace->level != SpectrumTrace::Level::Band ||
      !fitsLogSpectrum(tracer.framing, trace->exponent, getTarget(op).limits))
    return false;
  std::optional<FramesByBands> layout = FramesByBands::of(*trace);
  std::optional<SpectrumMatrices> matrices =
      layout ? SpectrumMatrices::of(tracer, *trace, layout->terms, log->factor)
             : std::nullopt;
  if (!matrices)
    return false;

  // The op reads the signal, so it falls under the rule of the layer that did.
  auto layer = cast<WeightedOpInterface>(tracer.ops.front());
  tracer.ops.insert_range(llvm::reverse(log->ops));
  tracer.ops.insert(op);
  OpBuilder builder(op);
  Operation *previous = op->getPrevNode();
  GraphBuilder graph(builder, layer.getLoc());
  Value rows = buildPaddedRows(tracer.framing, graph);
  StringRef name = getSourceName(layer.getWeight());
  Value basis = graph.constant(matrices->basis, name + ".basis");
  Value filters = matrices->filters
                      ? graph.constant(matrices->filters, name + ".filters")
                      : Value();
  graph.location = builder.getFusedLoc(
      llvm::map_to_vector(tracer.ops, std::mem_fn(&Operation::getLoc)));
  Value result = graph.create<LogSpectrumOp>(
      builder.getF32Type(), rows, basis, filters, tracer.framing.hop,
      trace->exponent, matrices->eps, log->offset);
  for (Operation *built = op->getPrevNode(); built != previous;
       built = built->getPrevNode())
    if (!isStoredOp(built))
      built->setDiscardableAttrs(layer->getDiscardableAttrDictionary());

  previous = op->getPrevNode();
  graph.location = op->getLoc();
  auto toBound = [](double limit, bool isSet) {
    return isSet ? std::optional(std::log(limit)) : std::nullopt;
  };
  if (log->low > log->offset || std::isfinite(log->high))
    result = graph.clamp(result, toBound(log->low, log->low > log->offset),
                         toBound(log->high, std::isfinite(log->high)));
  result = restoreLayout(result, *layout, getShape(unary), graph);
  if (log->unit != 1)
    result = graph.binary(BinaryKind::mul, result, graph.literal(log->unit));
  passOnMarks(op, previous);
  unary.replaceAllUsesWith(result);
  return true;
}

struct MergeSpectraPass
    : ReportingPass<impl::MergeSpectraPassBase<MergeSpectraPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (!getTarget(getOperation()).isQuantized())
      return Change::Unchanged;
    return rewriteFloatOps(getOperation(), mergeSpectrum);
  }
};

} // namespace

} // namespace mlir::armedge
