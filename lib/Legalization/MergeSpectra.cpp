#include "Decompositions/Decompositions.h"
#include "Utils/FilterBank.h"
#include "Utils/GuardedLog.h"
#include "Utils/Matchers.h"
#include "Utils/PlainLayers.h"
#include "Utils/SignalFilters.h"
#include "Utils/SpectrumTracer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/SaveAndRestore.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_MERGESPECTRAPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// A traced tensor as a matrix, with a row for each frame.
struct FramesByBands {
  /// Null unless the frame changes along some axes, and the band along others.
  static std::optional<FramesByBands> of(const SpectrumTrace &trace);

  /// The axes of the tensor, those of the bands last.
  Shape order;
  SmallVector<float> frames, terms;
};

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
    layout.frames.push_back(frames.values<float>()[at]);
  layout.terms.assign(terms.values<float>().take_front(bands));
  return layout;
}

/// The stored operands of `armedge.log_spectrum`.
struct SpectrumMatrices {
  /// Null if the op would not be worth its cost. Bins that no band reads are
  /// left out.
  static std::optional<SpectrumMatrices> of(const SpectrumTracer &tracer,
                                            const SpectrumTrace &trace,
                                            ArrayRef<float> numbers,
                                            double factor);

  HostTensor basis, filters;
  double eps;
  /// The logarithm of what is added to each band, or null.
  HostTensor logOffsets;
};

int64_t countReadings(ArrayRef<SpectrumTracer::Term> bands) {
  return llvm::sum_of(
      llvm::map_range(bands, [](auto &band) { return int64_t(band.size()); }));
}

/// Drops the weights that are `ratio` times less than the largest of their band
/// and than that of their bin.
void dropFilterTails(MutableArrayRef<SpectrumTracer::Term> bands,
                     double ratio) {
  DenseMap<int64_t, double> peaks;
  for (const SpectrumTracer::Term &band : bands)
    for (auto [bin, weight] : band)
      peaks[bin] = std::max(peaks[bin], weight);
  for (SpectrumTracer::Term &band : bands) {
    double peak = 0;
    for (double weight : llvm::make_second_range(band))
      peak = std::max(peak, weight);
    std::erase_if(band, [&](auto tap) {
      return tap.second * ratio < std::min(peak, peaks[tap.first]);
    });
  }
}

std::optional<SpectrumMatrices>
SpectrumMatrices::of(const SpectrumTracer &tracer, const SpectrumTrace &trace,
                     ArrayRef<float> numbers, double factor) {
  // Mel filters read each bin twice, and the op takes time for each reading.
  static constexpr int64_t kFewReadings = 4, kMaxReadings = 32;
  static constexpr int64_t kMaxWeights = 1 << 26;
  // The rounded basis leaks a magnitude about this much.
  static constexpr double kLeakRatio = 1e4;
  int64_t bands = numbers.size();
  std::vector<SpectrumTracer::Term> terms;
  SmallVector<float> logOffsets;
  bool hasOffsets = false;
  llvm::MapVector<int64_t, int64_t> bins;
  for (float number : numbers) {
    SpectrumTracer::Term &term = terms.emplace_back(tracer.getTerm(number));
    auto constant = term.extract(SpectrumTracer::kConstant);
    hasOffsets |= bool(constant);
    logOffsets.push_back(float(std::log(std::max(
        constant ? factor * constant.mapped() : 0, GuardedLog::kLeast))));
    for (int64_t bin : llvm::make_first_range(term))
      bins.try_emplace(bin, bins.size());
  }
  int64_t count = bins.size(), length = tracer.framing.length;
  if (countReadings(terms) > kFewReadings * count)
    dropFilterTails(terms, std::pow(kLeakRatio, trace.exponent));
  if (bands < 2 || count == 0 || countReadings(terms) > kMaxReadings * count ||
      count * std::max(2 * length, bands) > kMaxWeights)
    return std::nullopt;
  bool arePlain = llvm::all_of(terms, [&](const SpectrumTracer::Term &term) {
    return term.size() == 1 && term.begin()->second == terms[0].begin()->second;
  });

  SpectrumMatrices matrices{
      HostTensor::allocate(DType::F32, {2, count, length}), {}, trace.eps};
  if (hasOffsets)
    matrices.logOffsets = HostTensor::copyOf<float>(bands, logOffsets);
  double gain = 1;
  if (arePlain && count == bands) {
    gain = std::pow(factor * terms[0].begin()->second, 1 / trace.exponent);
    matrices.eps *= gain * gain;
  } else {
    matrices.filters = HostTensor::filled(DType::F32, {bands, count}, 0);
    for (auto [band, term] : llvm::enumerate(terms))
      for (auto [bin, weight] : term)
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

/// `[summands, frames of the layout, bands]`
Value pickFrames(Value spectrum, const SpectrumTracer &tracer,
                 const SpectrumTrace &trace, const FramesByBands &layout,
                 GraphBuilder &graph) {
  int64_t groups = layout.frames.size(), count = trace.summands * groups;
  SmallVector<int64_t> frames(count);
  for (auto [group, number] : llvm::enumerate(layout.frames))
    for (auto [summand, frame] :
         llvm::enumerate(tracer.getFrames(trace, number)))
      frames[summand * groups + group] = int64_t(frame);
  int64_t first = frames.front();
  Value rows = graph.reshape(spectrum, Shape{-1, getShape(spectrum).back()});
  if (!llvm::equal(frames, llvm::seq(first, first + count)))
    rows = graph.create<TakeOp>(
        graph.builder.getF32Type(), rows,
        graph.constant(HostTensor::copyOf<int64_t>(count, frames), "frames"),
        int64_t(0));
  else if (count < getShape(rows).front())
    rows = graph.slice(rows, 0, first, first + count);
  return graph.reshape(rows, Shape{trace.summands, groups, -1});
}

/// Puts the elements of `rows` where the model has them, in `shape`.
Value restoreLayout(Value rows, const FramesByBands &layout,
                    ArrayRef<int64_t> shape, GraphBuilder &graph) {
  return graph.permute(
      graph.reshape(rows, applyPermutation(shape, layout.order)),
      invertPermutationVector(layout.order));
}

/// A logarithm that one `armedge.log_spectrum` can compute.
struct SpectrumMatch {
  static std::optional<SpectrumMatch> of(const GuardedLog &log,
                                         const Target &target);

  SpectrumTracer tracer;
  SpectrumTrace trace;
  FramesByBands layout;
  SpectrumMatrices matrices;
};

std::optional<SpectrumMatch> SpectrumMatch::of(const GuardedLog &log,
                                               const Target &target) {
  SpectrumTracer tracer;
  SpectrumTracer::Result trace = tracer.trace(log.source);
  for (Operation *step : llvm::reverse(log.ops))
    if (trace && matchMove(step->getResult(0)))
      trace = tracer.applyMove(step, *trace);
  if (!trace || trace->level != SpectrumTrace::Level::Band ||
      !fitsLogSpectrum(tracer.framing, trace->exponent, target.limits))
    return std::nullopt;
  std::optional<FramesByBands> layout = FramesByBands::of(*trace);
  std::optional<SpectrumMatrices> matrices =
      layout ? SpectrumMatrices::of(tracer, *trace, layout->terms, log.factor)
             : std::nullopt;
  if (!matrices)
    return std::nullopt;
  tracer.ops.insert_range(llvm::reverse(log.ops));
  return SpectrumMatch{std::move(tracer), *trace, *layout, *matrices};
}

/// Whether the maximum of `value` is taken, perhaps after a move.
bool hasPeakTaken(Value value) {
  auto isPeak = [](Operation *op) {
    auto reduce = dyn_cast<ReduceOp>(op);
    return reduce && reduce.getKind() == ReduceKind::max;
  };
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    return isPeak(user) ||
           (user->getNumResults() == 1 && matchMove(user->getResult(0)) &&
            llvm::any_of(user->getUsers(), isPeak));
  });
}

/// Replaces one logarithm. What is computed from whole spectra, as a quotient
/// or a sum over channels is, is then computed from their logarithms.
class SpectrumMerger {
public:
  /// `logs` holds the logarithms of values that earlier ops have built.
  SpectrumMerger(Operation *op, DenseMap<Value, Value> &logs)
      : op(op), builder(op), graph(builder, op->getLoc()), earlier(logs) {}

  bool merge(const GuardedLog &log);

private:
  // These return null if no spectrum is at the root.
  Value build(GuardedLog log, Value whole);
  Value buildLog(Value value);
  Value buildLogOfOp(Operation *source);
  Value buildSpectrum(const GuardedLog &log, SpectrumMatch &match);

  Operation *op;
  OpBuilder builder;
  GraphBuilder graph;
  DenseMap<Value, Value> &earlier;
  DenseMap<Value, Value> logs;
  /// The new ops that read a signal, each with the layer that did.
  SmallVector<std::pair<Operation *, Operation *>> readers;
  int depth = 0;
};

Value SpectrumMerger::buildSpectrum(const GuardedLog &log,
                                    SpectrumMatch &match) {
  auto &[tracer, trace, layout, matrices] = match;
  auto layer = cast<WeightedOpInterface>(tracer.ops.front());
  tracer.ops.insert(op);
  Operation *previous = op->getPrevNode();
  graph.location = layer.getLoc();
  Value rows = buildPaddedRows(tracer.framing, graph);
  StringRef name = getSourceName(layer.getWeight());
  Value basis = graph.constant(matrices.basis, name + ".basis");
  Value filters = matrices.filters
                      ? graph.constant(matrices.filters, name + ".filters")
                      : Value();
  graph.location = builder.getFusedLoc(
      llvm::map_to_vector(tracer.ops, std::mem_fn(&Operation::getLoc)));
  Value result = graph.create<LogSpectrumOp>(
      builder.getF32Type(), rows, basis, filters, tracer.framing.hop,
      trace.exponent, std::max(matrices.eps, 0.0),
      log.offset / double(trace.summands),
      matrices.eps < 0 ? builder.getF64FloatAttr(-matrices.eps) : nullptr);
  for (Operation *built = op->getPrevNode(); built != previous;
       built = built->getPrevNode())
    if (!isStoredOp(built))
      readers.emplace_back(built, layer);

  graph.location = op->getLoc();
  // A clamp next to the op becomes part of it.
  bool addsLogs = matrices.logOffsets || trace.summands > 1;
  result = addsLogs
               ? graph.clamp(result, std::log(GuardedLog::kLeast), std::nullopt)
               : log.buildBounds(result, graph);
  result = pickFrames(result, tracer, trace, layout, graph);
  if (matrices.logOffsets)
    result = addLogs(
        result, graph.constant(matrices.logOffsets, name + ".offsets"), graph);
  if (trace.summands > 1)
    result = reduceLogs(ReduceKind::sum, result, 0, graph);
  if (addsLogs)
    result = log.buildBounds(result, graph);
  return log.buildUnit(
      restoreLayout(result, layout, trace.terms.getShape(), graph), graph);
}

Value SpectrumMerger::buildLogOfOp(Operation *source) {
  if (!source || source->hasAttr(kKeepFloatMark))
    return nullptr;
  if (auto reduce = dyn_cast<ReduceOp>(source)) {
    Value input = buildLog(reduce.getInput());
    return input ? reduceLogs(reduce.getKind(), input, reduce.getAxes(), graph)
                 : nullptr;
  }
  auto binary = dyn_cast<BinaryOp>(source);
  Value lhs = binary ? buildLog(binary.getLhs()) : nullptr;
  Value rhs = lhs ? buildLog(binary.getRhs()) : nullptr;
  if (!rhs)
    return nullptr;
  switch (binary.getKind()) {
  case BinaryKind::add:
    return addLogs(lhs, rhs, graph);
  case BinaryKind::mul:
    return graph.binary(BinaryKind::add, lhs, rhs);
  case BinaryKind::div:
    return graph.binary(BinaryKind::sub, lhs, rhs);
  case BinaryKind::max:
  case BinaryKind::min:
    return graph.binary(binary.getKind(), lhs, rhs);
  default:
    return nullptr;
  }
}

Value SpectrumMerger::buildLog(Value value) {
  // The bound keeps the pass linear.
  static constexpr int kMaxDepth = 5;
  if (Value log = earlier.lookup(value))
    return log;
  if (depth == kMaxDepth || !isFloatTensor(value.getType()) ||
      !logs.try_emplace(value).second)
    return logs.lookup(value);
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Value log;
  if (!isStored(value))
    log = build({.source = value, .low = GuardedLog::kLeast}, value);
  else if (llvm::all_of(getStoredValues(value).cast(DType::F32).values<float>(),
                        [](float x) { return std::isfinite(x) && x >= 0; }))
    log = graph.unary(UnaryKind::log,
                      graph.clamp(value, GuardedLog::kLeast, std::nullopt));
  return logs[value] = log;
}

/// `whole` is the value whose own logarithm is being built, or null.
Value SpectrumMerger::build(GuardedLog log, Value whole) {
  // A spectrum and its maximum get their logarithms from one op.
  auto isShared = [&](Value value) {
    return value != whole && hasPeakTaken(value);
  };
  if (!log.absorbSources(isShared) || isKnownAheadOfTime(log.source))
    return nullptr;
  Value inner;
  if (isShared(log.source))
    inner = buildLog(log.source);
  else if (std::optional match = SpectrumMatch::of(log, getTarget(op)))
    return buildSpectrum(log, *match);
  else
    inner = buildLogOfOp(log.source.getDefiningOp());
  return inner ? log.buildFromLog(inner, graph) : nullptr;
}

bool SpectrumMerger::merge(const GuardedLog &log) {
  Operation *previous = op->getPrevNode();
  Value result = build(log, nullptr);
  if (!result) {
    while (op->getPrevNode() != previous)
      op->getPrevNode()->erase();
    return false;
  }
  passOnMarks(op, previous);
  for (auto [reader, layer] : readers) {
    reader->setDiscardableAttrs(layer->getDiscardableAttrDictionary());
    if (isa<LogSpectrumOp>(reader))
      widenSignalFilters(reader->getOperand(0));
  }
  earlier.insert_range(
      llvm::make_filter_range(logs, [](auto &entry) { return entry.second; }));
  op->getResult(0).replaceAllUsesWith(result);
  return true;
}

/// The op that keeps the logarithm `log` from the spectrum that it reads: the
/// reader of the last value that could merge. Null if it reads no spectrum.
Operation *findSpectrumObstacle(Operation *log) {
  // The bound keeps the pass linear.
  static constexpr size_t kMaxOps = 32;
  Operation *transform = nullptr;
  llvm::SmallSetVector<Operation *, 8> readers;
  readers.insert(log);
  for (size_t next = 0; next < std::min(readers.size(), kMaxOps); ++next)
    for (Value value : readers[next]->getOperands()) {
      Operation *source = value.getDefiningOp();
      if (!source || !isFloatTensor(value.getType()))
        continue;
      SpectrumTracer tracer;
      if (SpectrumTracer::Result trace = tracer.trace(value);
          trace && trace->level == SpectrumTrace::Level::Band) {
        if (SpectrumMatch::of({value}, getTarget(log)))
          return readers[next];
        transform = tracer.ops.front();
      }
      // Past a layer of the network, a logarithm is no longer the spectrum's.
      if (!GuardedLog::of(source) &&
          (!isa<WeightedOpInterface, MatmulOp, LogSpectrumOp>(source) ||
           FilterBank::ofAnyForm(value)))
        readers.insert(source);
    }
  return transform;
}

struct MergeSpectraPass
    : ReportingPass<impl::MergeSpectraPassBase<MergeSpectraPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (!getTarget(getOperation()).isQuantized())
      return Change::Unchanged;
    DenseMap<Value, Value> logs;
    Operation *obstacle = nullptr;
    Change change = rewriteFloatOps(getOperation(), [&](Operation *op) {
      std::optional<GuardedLog> log = GuardedLog::of(op);
      if (log && SpectrumMerger(op, logs).merge(*log))
        return true;
      if (log && !obstacle)
        obstacle = findSpectrumObstacle(op);
      return false;
    });
    if (obstacle)
      emitWarning(obstacle->getLoc())
          << "this step parts a spectrum from its logarithm, so the quiet "
             "bands will be lost; move it behind the logarithm, or make the "
             "logarithm an input of the model";
    return change;
  }
};

} // namespace

} // namespace mlir::armedge
