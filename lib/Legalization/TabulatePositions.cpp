#include "Utils/IntegerFunctions.h"
#include "armedge/Analysis/Masks.h"
#include "armedge/Analysis/Positions.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include <numbers>

namespace mlir::armedge {

#define GEN_PASS_DEF_TABULATEPOSITIONSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// The U55 reads a whole table for each look-up, so these bound cycles as well
/// as flash.
constexpr double kMaxTableRows = 1 << 13, kMaxTableElements = 1 << 18,
                 kMaxTableReads = 1 << 24;

void markPosition(Operation *op, IntegerRange bounds) {
  op->setDiscardableAttr(
      kPositionMark,
      DenseI64ArrayAttr::get(op->getContext(),
                             {int64_t(bounds.low), int64_t(bounds.high)}));
}

/// Replaces `value` by what `build` makes, under the same quantization rule.
void rebuild(Value value, function_ref<Value(GraphBuilder &)> build) {
  Operation *op = value.getDefiningOp(), *previous = op->getPrevNode();
  OpBuilder builder(op);
  GraphBuilder graph(builder, op->getLoc());
  Value built = build(graph);
  NamedAttrList marks(op->getDiscardableAttrDictionary());
  marks.erase(kPositionMark);
  for (Operation *added = op->getPrevNode(); added != previous;
       added = added->getPrevNode())
    if (isFloatTensor(added->getResult(0).getType()) && !isStoredOp(added))
      for (NamedAttribute mark : marks)
        added->setDiscardableAttr(mark.getName(), mark.getValue());
  value.replaceAllUsesWith(built);
}

Value buildInt32(GraphBuilder &graph, double value) {
  return graph.constant(HostTensor::scalar(int32_t(value)), "scalar");
}

/// Turns the functions of one position into tables.
class Tabulator {
public:
  /// Unless the position `isBounded` by `rows`, it may also lie above them.
  Tabulator(IntegerFunctions found, IntegerRange rows, bool isBounded)
      : found(std::move(found)), rows(rows), isBounded(isBounded) {}

  /// `highest` is the most that the position can be.
  bool run(double highest) {
    trim();
    for (const auto &[value, function] : found.functions)
      if (!function.isLinear && function.inner > 0 && isReadOutside(value))
        tables[value] = HostTensor::allocate(
            DType::F64,
            {function.outer, int64_t(rows.count()), function.inner});
    if (tables.empty() || llvm::errorToBool(fill()) ||
        (!isBounded && llvm::errorToBool(cutWhereFlat(highest))))
      return false;
    for (const auto &[value, table] : tables)
      rebuild(value,
              [&](GraphBuilder &graph) { return lookUp(value, table, graph); });
    return !tables.empty();
  }

private:
  bool isReadInside(Operation *user) const {
    return user->getNumResults() == 1 &&
           found.functions.contains(user->getResult(0));
  }

  bool isReadOutside(Value value) const {
    return !llvm::all_of(value.getUsers(),
                         [&](Operation *user) { return isReadInside(user); });
  }

  /// Whether `op` is better left after a table: it would make that larger, or
  /// keep several views from sharing it, or hide a mask in it.
  static bool belongsAfterTable(Operation *op) {
    int64_t elements = 0;
    for (Value operand : op->getOperands()) {
      if (!isStored(operand))
        elements += countElements(getShape(operand));
      else if (isFill(getStoredScalar(operand).value_or(0)) && isLinearOp(op))
        return true;
    }
    return isa<ReshapeOp, PermuteOp>(op) ||
           (isLinearOp(op) &&
            countElements(getShape(op->getResult(0))) > elements);
  }

  void trim() {
    for (Value value : llvm::to_vector(llvm::reverse(found.functions.keys()))) {
      const IntegerFunction &function = found.functions.find(value)->second;
      if (llvm::none_of(value.getUsers(),
                        [&](Operation *user) { return isReadInside(user); }) &&
          (function.isLinear || function.inner == 0 ||
           belongsAfterTable(value.getDefiningOp())))
        found.functions.erase(value);
    }
  }

  /// `[outer, elements of the source, inner]`
  HostTensor arrange(Value value, const HostTensor &tensor) const {
    const IntegerFunction &function = found.functions.find(value)->second;
    return tensor.cast(DType::F64)
        .reshaped({function.outer, countElements(getShape(found.source)),
                   function.inner});
  }

  /// Drops the tables of functions that treat the source's elements unalike.
  Error fill() {
    for (int64_t row = 0; row < rows.count(); ++row) {
      auto tensors = found.evaluate(rows.low + row);
      if (!tensors)
        return tensors.takeError();
      tables.remove_if([&](auto &entry) {
        auto &[value, table] = entry;
        HostTensor results = arrange(value, tensors->at(value));
        int64_t inner = results.getDim(2), count = results.getDim(1);
        MutableArrayRef<double> cells = table.template mutableValues<double>();
        for (auto [index, result] : llvm::enumerate(results.values<double>())) {
          int64_t outer = index / (count * inner);
          double &cell =
              cells[(outer * table.getDim(1) + row) * inner + index % inner];
          double number = std::isnan(result) ? 0 : result;
          if (index / inner % count > 0 && cell != number)
            return true;
          cell = number;
        }
        return false;
      });
    }
    return Error::success();
  }

  /// Ends each table at the row that serves for all greater positions, and
  /// drops those that have none.
  Error cutWhereFlat(double highest) {
    static constexpr double kStride = 1.125, kTolerance = 0x1p-12;
    std::vector<IntegerFunctions::Tensors> beyond;
    double next = highest;
    while (next > rows.high) {
      if (Error error = found.evaluate(next).moveInto(beyond.emplace_back()))
        return error;
      next = rows.high + std::floor((next - rows.high) / kStride);
    }
    tables.remove_if([&](auto &entry) {
      auto &[value, table] = entry;
      int64_t outer = table.getDim(0), inner = table.getDim(2);
      auto getRows = [&](const HostTensor &all, int64_t first, int64_t count) {
        return all.strided({outer, count, inner},
                           getContiguousStrides(all.getShape()), first * inner);
      };
      auto getFirstRow = [&](const IntegerFunctions::Tensors &tensors) {
        return getRows(arrange(value, tensors.at(value)), 0, 1);
      };
      double tolerance = 0;
      for (double cell : table.template values<double>())
        if (std::isfinite(cell) && isFloatTensor(value.getType()))
          tolerance = std::max(tolerance, kTolerance * std::abs(cell));
      HostTensor end = getFirstRow(beyond.front());
      auto isFlat = [&](const HostTensor &row) {
        return llvm::equal(
            row.values<double>(), end.values<double>(),
            [&](double x, double y) { return std::abs(x - y) <= tolerance; });
      };
      int64_t last = table.getDim(1);
      while (last > 0 && isFlat(getRows(table, last - 1, 1)))
        --last;
      if (last == table.getDim(1) ||
          !llvm::all_of(llvm::map_range(beyond, getFirstRow), isFlat))
        return true;
      table = getRows(table, 0, last + 1);
      return false;
    });
    return Error::success();
  }

  Value lookUp(Value value, const HostTensor &table, GraphBuilder &graph) {
    int64_t count = table.getDim(1);
    Value index = found.source;
    if (getByteWidth(getRealDType(index.getType())) < 4)
      index = graph.cast(index, graph.builder.getI32Type());
    if (!isBounded)
      index = graph.clamp(index, rows.low, rows.low + count - 1);
    if (rows.low != 0)
      index = graph.binary(
          BinaryKind::sub, index,
          graph.constant(HostTensor::filled(getStorageDType(index.getType()),
                                            {}, rows.low),
                         "scalar"));
    HostTensor stored = table.cast(getStorageDType(value.getType()));
    int64_t axis = table.getDim(0) > 1;
    if (axis == 0)
      stored = stored.reshaped(stored.getShape().drop_front());
    Value taken = graph.create<TakeOp>(getElementTypeOrSelf(value),
                                       graph.constant(stored, "position_table"),
                                       index, axis);
    markPosition(taken.getDefiningOp(), {0, double(count - 1)});
    return graph.reshape(taken, getShape(value));
  }

  IntegerFunctions found;
  IntegerRange rows;
  bool isBounded;
  llvm::MapVector<Value, HostTensor> tables;
};

/// Builds `(slopes * source + offsets) mod 2 pi` in `shape`, from a sum over
/// the bytes of the source, so that no product outgrows int32.
Value buildReducedAngle(Value source, IntegerRange range,
                        const HostTensor &slopes, const HostTensor &offsets,
                        ArrayRef<int64_t> shape, GraphBuilder &graph) {
  static constexpr double kTurn = 1 << 20, kStep = 2 * std::numbers::pi / kTurn;
  auto buildPhases = [&](const HostTensor &angles, double factor) {
    HostTensor phases = HostTensor::allocate(DType::I32, angles.getShape());
    for (auto [phase, angle] : llvm::zip_equal(phases.mutableValues<int32_t>(),
                                               angles.values<double>()))
      phase =
          int32_t(std::round(std::remainder(angle * factor / kStep, kTurn)));
    return graph.constant(phases, "phases");
  };
  Value whole = graph.reshape(graph.cast(source, graph.builder.getI32Type()),
                              ArrayRef<int64_t>{1, slopes.getDim(1), 1});
  Value sum = buildPhases(offsets, 1);
  for (int shift = 0;; shift += 8) {
    bool isLast = shift == 24 || range.getMagnitude() < std::exp2(shift + 8);
    Value byte = shift == 0 ? whole
                            : graph.binary(BinaryKind::shift_right, whole,
                                           buildInt32(graph, shift));
    if (!isLast)
      byte =
          graph.binary(BinaryKind::bitwise_and, byte, buildInt32(graph, 255));
    Value term = graph.binary(BinaryKind::mul, byte,
                              buildPhases(slopes, std::exp2(shift)));
    sum = graph.binary(BinaryKind::add, term, sum);
    if (isLast)
      break;
  }
  Value phase = graph.cast(
      graph.binary(BinaryKind::bitwise_and, sum, buildInt32(graph, kTurn - 1)),
      graph.builder.getF32Type());
  markPosition(phase.getDefiningOp(), {0, kTurn - 1});
  return graph.binary(BinaryKind::mul, graph.reshape(phase, shape),
                      graph.literal(kStep));
}

/// Gives the sines and cosines of linear functions an angle within one turn.
bool reduceAngles(const IntegerFunctions &found, IntegerRange range) {
  auto angles = llvm::filter_to_vector(found.functions, [](auto &entry) {
    return entry.second.inner > 0 &&
           llvm::any_of(entry.first.getUsers(), takesAngle);
  });
  // A power of two gives exact products, and a large one drowns the offset.
  double far = std::min(
      0x1p24,
      (double(getCodeRange(getRealDType(found.source.getType())).second) + 1) /
          2);
  auto atZero = llvm::expectedToStdOptional(found.evaluate(0));
  auto atFar = llvm::expectedToStdOptional(found.evaluate(far));
  if (!atZero || !atFar)
    return false;
  bool changed = false;
  for (auto &[angle, function] : angles) {
    Shape shape{function.outer, countElements(getShape(found.source)),
                function.inner};
    HostTensor offsets = atZero->at(angle).cast(DType::F64).reshaped(shape);
    HostTensor slopes =
        atFar->at(angle).cast(DType::F64).clone().reshaped(shape);
    double widest = 0;
    for (auto [slope, offset] : llvm::zip_equal(slopes.mutableValues<double>(),
                                                offsets.values<double>())) {
      slope = (slope - offset) / far;
      widest =
          std::isfinite(slope) ? std::max(widest, std::abs(slope)) : INFINITY;
    }
    if (std::isinf(widest) || widest * range.count() < 2 * std::numbers::pi)
      continue;
    // The other readers of the angle keep all its turns.
    OpBuilder builder(angle.getDefiningOp()->getNextNode());
    Operation *copy = builder.clone(*angle.getDefiningOp());
    angle.replaceUsesWithIf(copy->getResult(0), [](OpOperand &use) {
      return takesAngle(use.getOwner());
    });
    rebuild(copy->getResult(0), [&](GraphBuilder &graph) {
      return buildReducedAngle(found.source, range, slopes, offsets,
                               getShape(angle), graph);
    });
    changed = true;
  }
  return changed;
}

/// Marks where a condition that follows from positions alone reaches floats,
/// since it may first change after the samples end.
bool markConditions(func::FuncOp function, const Positions &positions) {
  DenseSet<Value> timed;
  auto isTimed = [&](Value value) {
    return timed.contains(value) || positions.isSequential(value);
  };
  bool changed = false;
  for (Operation &op : function.getOps()) {
    if (op.getNumResults() != 1 || llvm::none_of(op.getOperands(), isTimed))
      continue;
    if (llvm::all_of(op.getOperands(), [&](Value operand) {
          return isTimed(operand) || isStored(operand);
        }))
      timed.insert(op.getResult(0));
    if (isa<CastOp, WhereOp>(op) && isTimed(op.getOperand(0)) &&
        getRealDType(op.getOperand(0).getType()) == DType::Bool &&
        isFloatTensor(op.getResult(0).getType()) &&
        !op.hasAttr(kPositionMark)) {
      markPosition(&op, {0, 1});
      changed = true;
    }
  }
  return changed;
}

struct TabulatePositionsPass
    : ReportingPass<impl::TabulatePositionsPassBase<TabulatePositionsPass>> {
  using ReportingPass::ReportingPass;

  bool mayFreeze(Operation *op) const {
    return !preserveTrainable ||
           llvm::none_of(op->getOperands(), [](Value operand) {
             auto parameter = operand.getDefiningOp<ParameterOp>();
             return parameter && parameter.getTrainable();
           });
  }

  IntegerFunctions findLinearFunctions(Value source) const {
    return {source, [&](Operation *op, const IntegerFunction &function) {
              return function.isLinear && mayFreeze(op);
            }};
  }

  bool tabulate(Value source, const Positions &positions) const {
    IntegerRange range = positions.getRange(source);
    bool isBounded =
        positions.getBounds(source) && range.count() <= kMaxTableRows;
    if (!isBounded &&
        (range.low < -kMaxTableRows / 2 || range.count() <= kMaxTableRows))
      return false;
    IntegerRange rows =
        isBounded ? range
                  : IntegerRange{range.low, range.low + kMaxTableRows - 1};
    auto count = double(countElements(getShape(source)));
    auto admits = [&](Operation *op, const IntegerFunction &function) {
      double reads = rows.count() * function.owners.getNumElements();
      return mayFreeze(op) && (isBounded || !function.oscillates) &&
             reads <= std::min(kMaxTableReads, count * kMaxTableElements) &&
             rows.count() * countMultiplications(op) <= kWorkBudget / 10;
    };
    return Tabulator({source, admits}, rows, isBounded).run(range.high);
  }

  FailureOr<Change> transform() override {
    func::FuncOp function = getEntryFunction(getOperation());
    if (!function || !function.getBody().hasOneBlock() ||
        !getTarget(function).isQuantized())
      return Change::Unchanged;
    SmallVector<std::pair<Operation *, Value>> readers;
    SetVector<Value> sources;
    for (Operation &op : function.getOps()) {
      if (!isa<CastOp, TakeOp>(op) || op.hasAttr(kPositionMark) ||
          !isFloatTensor(op.getResult(0).getType()))
        continue;
      Value integer = op.getOperands().back();
      if (!mayBePosition(integer) || isStored(integer))
        continue;
      if (isa<CastOp>(op))
        sources.insert(integer);
      if (isa<CastOp>(op) || isStored(op.getOperand(0)))
        readers.emplace_back(&op, integer);
    }
    if (llvm::none_of(function.getArguments(), mayBePosition) &&
        readers.empty())
      return Change::Unchanged;
    Expected<Positions> positions = Positions::find(function, samples);
    if (!positions)
      return emitError(UnknownLoc::get(&getContext()),
                       toString(positions.takeError()));

    bool changed = markConditions(function, *positions);
    for (auto [op, integer] : readers) {
      std::optional<IntegerRange> bounds = positions->getBounds(integer);
      if (bounds && (isa<CastOp>(op) ? positions->contains(integer)
                                     : positions->isSequential(integer))) {
        markPosition(op, *bounds);
        changed = true;
      }
    }
    // The last source goes first, since a table of an earlier one may replace
    // it.
    for (Value source : llvm::reverse(sources)) {
      auto isAngle = [](Value value) {
        return llvm::any_of(value.getUsers(), takesAngle);
      };
      if (!positions->contains(source) &&
          llvm::none_of(findLinearFunctions(source).functions.keys(), isAngle))
        continue;
      if (tabulate(source, *positions)) {
        eraseUnusedOps(function.front(), source.getDefiningOp());
        changed = true;
      }
      if (reduceAngles(findLinearFunctions(source),
                       positions->getRange(source))) {
        eraseUnusedOps(function.front(), source.getDefiningOp());
        changed = true;
      }
    }
    if (changed)
      eraseUnusedOps(function.front());
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
