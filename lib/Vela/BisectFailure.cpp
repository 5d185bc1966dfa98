#include "BisectFailure.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Execution/Context.h"
#include "armedge/TosaFile/TosaFile.h"
#include "mlir/Parser/Parser.h"

namespace mlir::armedge {

/// A graph that every working Vela compiles for every target.
static constexpr StringRef kHarmlessGraph = R"(
func.func @main(%x: tensor<1x2x2x16xi8>) -> tensor<1x2x2x16xi8> {
  %y = tosa.clamp %x {min_val = 0 : i8, max_val = 9 : i8}
      : (tensor<1x2x2x16xi8>) -> tensor<1x2x2x16xi8>
  return %y : tensor<1x2x2x16xi8>
})";

static bool isConstant(Operation &op) { return op.getNumOperands() == 0; }

/// The positions of the ops that end a layer. A cut within one would leave an
/// accumulator as an output, which Vela may refuse for its own sake.
static std::vector<size_t> findLayerEnds(func::FuncOp function,
                                         ArrayRef<Origin> origins) {
  std::vector<size_t> ends;
  for (auto [index, op, origin] :
       llvm::zip(llvm::seq(origins.size()),
                 function.front().without_terminator(), origins)) {
    if (isConstant(op))
      continue;
    if (!ends.empty() && origins[ends.back()].description == origin.description)
      ends.pop_back();
    ends.push_back(index);
  }
  return ends;
}

void cutAfter(func::FuncOp function, size_t last) {
  Block &body = function.front();
  Operation *lastOp = &*std::next(body.begin(), last);
  while (&body.back() != lastOp)
    body.back().erase();
  SmallVector<Value> results;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (op.use_empty() && isConstant(op))
      op.erase();
    else if (op.use_empty())
      llvm::append_range(results, op.getResults());
  }
  OpBuilder builder = OpBuilder::atBlockEnd(&body);
  func::ReturnOp::create(builder, function.getLoc(), results);
  function.removeResAttrsAttr();
  updateSignature(function);
}

const Origin *findFailingLayer(Vela &vela, VelaJob job,
                               ArrayRef<Origin> origins) {
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler silence(context.get(), [](Diagnostic &) {});
  auto module = llvm::expectedToOptional(readTosaFile(job.tosa, context.get()));
  auto harmless = parseSourceString<ModuleOp>(kHarmlessGraph, context.get());
  if (!module || !harmless)
    return nullptr;

  bool isInconclusive = false;
  auto compiles = [&](func::FuncOp function) {
    FailureOr<std::string> tosa = writeTosaFile(function);
    isInconclusive |= failed(tosa);
    if (isInconclusive)
      return false;
    job.tosa = *tosa;
    Error error = vela.compile(job).takeError();
    bool hasFailed = error.isA<VelaFailure>();
    isInconclusive = llvm::errorToBool(std::move(error)) && !hasFailed;
    return !hasFailed;
  };
  func::FuncOp whole = getEntryFunction(**module);
  std::vector<size_t> ends = findLayerEnds(whole, origins);
  if (ends.empty() || !compiles(getEntryFunction(*harmless)))
    return nullptr;

  auto culprit =
      std::partition_point(ends.begin(), ends.end(), [&](size_t last) {
        OwningOpRef<func::FuncOp> beginning = whole.clone();
        cutAfter(*beginning, last);
        return compiles(*beginning);
      });
  // If the whole graph compiles now, the failure was a passing one.
  return isInconclusive || culprit == ends.end() ? nullptr : &origins[*culprit];
}

} // namespace mlir::armedge
