// Nearly all of Vela's faults come from fusing two ops, or from moving one into
// another. A barrier on the edge between them, which is a copy, prevents that.

#include "Repair.h"

#include "BisectFailure.h"
#include "armedge/Conversion/VelaBarrier.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Execution/Context.h"
#include "armedge/Support/Progress.h"
#include "armedge/TosaFile/TosaFile.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <set>

namespace mlir::armedge {

/// Bounds the time that a hopeless repair takes.
static constexpr int kMaxVelaRuns = 200;

namespace {
struct Barrier {
  auto operator<=>(const Barrier &) const = default;

  /// An op by its position in the first graph, where the return comes last.
  size_t reader;
  unsigned operand;
  bool isSequencing;
};
using Barriers = std::set<Barrier>;

struct Trial {
  /// None if Vela gave up.
  std::optional<CompiledRegion> region;
  std::optional<BinaryFault> fault;
  /// The op of the command at fault, if Vela tells it.
  std::optional<size_t> faultyOp;

  bool isRight() const {
    return region && !fault && region->verification.isVerified();
  }
};

class Repairer {
public:
  Repairer(Vela &vela, VelaJob job, func::FuncOp graph,
           const TestVectors &vectors);

  /// Null if no repair is found.
  Expected<std::optional<CompiledRegion>> run();

  /// What is still wrong.
  const std::optional<BinaryFault> &getFault() const { return current.fault; }

  /// The ops that were set apart, and last the one at which a repair failed.
  SmallVector<size_t> suspects;

private:
  Expected<Trial> attempt(const Barriers &barriers,
                          std::optional<size_t> last = std::nullopt);
  Expected<size_t> bisect();
  std::vector<Barriers> listRemedies(size_t suspect, bool isFromCommand) const;
  Expected<bool> tryRemedies(size_t suspect, bool isFromCommand);

  Vela &vela;
  VelaJob job;
  func::FuncOp graph;
  const TestVectors &vectors;
  const Target &target;
  std::vector<Operation *> ops;
  Barriers kept;
  /// Of the whole graph, with the barriers that are kept.
  Trial current;
  int runsLeft = kMaxVelaRuns;
};
} // namespace

/// The position in the first graph, which an op carries as its location.
static size_t getSource(Operation &op) {
  return cast<OpaqueLoc>(op.getLoc()).getUnderlyingLocation();
}

Repairer::Repairer(Vela &vela, VelaJob job, func::FuncOp graph,
                   const TestVectors &vectors)
    : vela(vela), job(std::move(job)), graph(graph), vectors(vectors),
      target(llvm::cantFail(findTarget(this->job.accelerator))) {
  this->job.wantsProfile = true;
  for (Operation &op : graph.front()) {
    op.setLoc(OpaqueLoc::get(ops.size(), TypeID::get<Location>(), op.getLoc()));
    ops.push_back(&op);
  }
}

/// An accumulator stays with its RESCALE, since the NPU may have no way to
/// store it. Constants need no barrier.
static bool isCuttable(Operation *op) {
  return op->getNumOperands() > 0 &&
         !(isa<tosa::Conv2DOp, tosa::Conv3DOp, tosa::DepthwiseConv2DOp,
               tosa::TransposeConv2DOp, tosa::MatMulOp>(op) &&
           llvm::all_of(op->getUsers(), llvm::IsaPred<tosa::RescaleOp>));
}

/// The inputs of `vectors` with the results of another graph.
static TestVectors rerun(func::FuncOp graph, const TestVectors &vectors) {
  TestVectors result;
  auto runner = llvm::expectedToOptional(TosaRunner::create(graph));
  for (TestVector vector : vectors.vectors)
    if (runner && !llvm::errorToBool(
                      (*runner)->run(vector.inputs).moveInto(vector.outputs)))
      result.vectors.push_back(std::move(vector));
  return result;
}

/// Compiles and checks the graph with `barriers`, or its ops up to `last`.
Expected<Trial> Repairer::attempt(const Barriers &barriers,
                                  std::optional<size_t> last) {
  OwningOpRef<func::FuncOp> copy = graph.clone();
  auto copies = llvm::to_vector(llvm::make_pointer_range(copy->front()));
  for (auto [position, number, isSequencing] : barriers) {
    if (position > last.value_or(position))
      break;
    Operation *user = copies[position];
    OpBuilder builder(user);
    Operation *before = user->getPrevNode();
    if (Value barrier =
            (isSequencing ? createSequencingBarrier : createBarrier)(
                builder, user->getOperand(number), target))
      user->setOperand(number, barrier);
    // The return has no layer, so a barrier before it takes that of its value.
    Operation *owner = user->getNumResults()
                           ? user
                           : ops[position]->getOperand(number).getDefiningOp();
    for (Operation *op = user->getPrevNode(); op != before;
         op = op->getPrevNode())
      op->setLoc((owner ? owner : ops.front())->getLoc());
  }
  if (last)
    cutAfter(*copy, std::distance(copy->front().begin(),
                                  copies[*last]->getIterator()));

  Trial trial;
  FailureOr<std::string> tosa = writeTosaFile(*copy);
  if (failed(tosa) || --runsLeft < 0)
    return trial;
  RegionGraph file(*copy, std::make_shared<std::string>(std::move(*tosa)));
  Expected<CompiledRegion> region = file.compile(vela, job);
  if (region.errorIsA<VelaFailure>()) {
    llvm::consumeError(region.takeError());
    return trial;
  }
  if (!region)
    return region.takeError();

  Check check =
      checkBinary(region->binary, region->vela.program.fastScratchSize,
                  job.accelerator, last ? rerun(*copy, vectors) : vectors);
  region->verification = std::move(check.verification);
  RepairedGraph &repaired = region->repaired.emplace(RepairedGraph{*file.tosa});
  for (Operation &op : copy->front().without_terminator())
    repaired.sources.push_back(getSource(op));
  if (check.fault && check.fault->offset) {
    const auto &sources = region->vela.commandSources;
    auto found = sources.lower_bound(*check.fault->offset);
    if (found != sources.end() &&
        size_t(found->second) < repaired.sources.size())
      trial.faultyOp = repaired.sources[found->second];
  }
  trial.fault = std::move(check.fault);
  trial.region = std::move(*region);
  return trial;
}

/// Finds an op with which a beginning of the graph first goes wrong.
Expected<size_t> Repairer::bisect() {
  std::vector<size_t> ends;
  for (Operation *op : ArrayRef(ops).drop_back())
    if (isCuttable(op))
      ends.push_back(getSource(*op));
  if (ends.empty())
    return 0;
  size_t low = 0, high = ends.size() - 1;
  while (low < high) {
    size_t middle = (low + high) / 2;
    Expected<Trial> trial = attempt(kept, ends[middle]);
    if (!trial)
      return trial.takeError();
    if (trial->fault)
      high = middle;
    else
      low = middle + 1;
  }
  return ends[low];
}

/// Barriers on ever more edges around `suspect`. Each width comes first without
/// those of int32, which would part the RESCALEs of a sum from it.
std::vector<Barriers> Repairer::listRemedies(size_t suspect,
                                             bool isFromCommand) const {
  constexpr int kMaxDistance = 4;
  std::vector<Barriers> remedies;
  SetVector<OpOperand *> edges;
  auto offer = [&](bool isSequencing) {
    for (bool takesWide : {false, true}) {
      Barriers barriers = kept;
      for (OpOperand *edge : edges) {
        Operation *producer = edge->get().getDefiningOp();
        if ((!producer || isCuttable(producer)) &&
            (takesWide || !getElementTypeOrSelf(edge->get()).isInteger(32)))
          barriers.insert({getSource(*edge->getOwner()),
                           edge->getOperandNumber(), isSequencing});
      }
      if (barriers != kept && !llvm::is_contained(remedies, barriers))
        remedies.push_back(std::move(barriers));
    }
  };
  SetVector<Operation *> near;
  near.insert(ops[suspect]);
  for (int distance = 1; distance <= kMaxDistance; ++distance) {
    for (Operation *op : near)
      edges.insert_range(llvm::make_pointer_range(op->getOpOperands()));
    if (distance == 1)
      offer(/*isSequencing=*/false);
    // A faulty command may only have started too early.
    if (distance <= 2 && isFromCommand)
      offer(/*isSequencing=*/true);
    for (Operation *op : near)
      edges.insert_range(llvm::make_pointer_range(op->getUses()));
    offer(/*isSequencing=*/false);
    for (OpOperand *edge : edges)
      for (Operation *op : {edge->getOwner(), edge->get().getDefiningOp()})
        if (op && op->getNumOperands() > 0 && op->getNumResults() > 0)
          near.insert(op);
  }
  return remedies;
}

/// Keeps the first remedy after which the binary is right, or wrong elsewhere.
Expected<bool> Repairer::tryRemedies(size_t suspect, bool isFromCommand) {
  for (const Barriers &barriers : listRemedies(suspect, isFromCommand)) {
    Expected<Trial> whole = attempt(barriers);
    if (!whole)
      return whole.takeError();
    bool isGone = whole->isRight();
    if (whole->fault && isFromCommand) {
      isGone = whole->faultyOp.value_or(ops.size()) > suspect;
    } else if (whole->fault && suspect + 2 < ops.size()) {
      Expected<Trial> beginning = attempt(barriers, suspect);
      if (!beginning)
        return beginning.takeError();
      isGone = beginning->isRight();
    }
    if (isGone) {
      kept = barriers;
      current = std::move(*whole);
      return true;
    }
  }
  return false;
}

Expected<std::optional<CompiledRegion>> Repairer::run() {
  // Only a run with a profile tells the op of a command.
  if (Error error = attempt({}).moveInto(current))
    return error;
  while (current.fault && runsLeft > 0) {
    std::optional<size_t> faultyOp = current.faultyOp;
    bool isMended = false;
    if (faultyOp) {
      suspects.push_back(*faultyOp);
      if (Error error = tryRemedies(*faultyOp, true).moveInto(isMended))
        return error;
    }
    if (isMended)
      continue;
    // The cause of a faulty command may lie in an earlier op.
    Expected<size_t> first = bisect();
    if (!first)
      return first.takeError();
    if (*first != faultyOp)
      if (Error error = tryRemedies(*first, false).moveInto(isMended))
        return error;
    if (!faultyOp)
      suspects.push_back(*first);
    if (!isMended)
      break;
  }
  return current.isRight() ? std::move(current.region) : std::nullopt;
}

/// What moves a result into its final order belongs to the layer before it.
static const Origin &findLayer(ArrayRef<Origin> origins, size_t position) {
  for (const Origin &origin : llvm::reverse(origins.take_front(position + 1)))
    if (!origin.node.empty())
      return origin;
  return origins[position];
}

Expected<CompiledRegion> repairRegion(Vela &vela, const VelaJob &job,
                                      ArrayRef<Origin> origins,
                                      const TestVectors &vectors,
                                      const BinaryFault &fault) {
  Progress progress("Repairing the binary");
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler silence(context.get(), [](Diagnostic &) {});
  Expected<OwningOpRef<ModuleOp>> module =
      readTosaFile(job.tosa, context.get());
  if (!module)
    return module.takeError();
  Repairer repairer(vela, job, getEntryFunction(**module), vectors);
  // Whatever ends the search, the wrong binary is what the user must hear of.
  if (std::optional<CompiledRegion> region =
          llvm::expectedToOptional(repairer.run()).value_or(std::nullopt)) {
    std::vector<std::string> &repairs = region->verification.repairs;
    for (size_t suspect : repairer.suspects)
      if (const std::string &layer = findLayer(origins, suspect).description;
          !llvm::is_contained(repairs, layer))
        repairs.push_back(layer);
    return std::move(*region);
  }
  const Origin &origin =
      findLayer(origins, repairer.suspects.empty() ? origins.size() - 1
                                                   : repairer.suspects.back());
  return llvm::make_error<WrongBinary>(llvm::formatv(
      "{0}: Vela's binary of this {1} for {2} is wrong, and no repair helped, "
      "so none was written: {3}; change the layer or its precision, or keep it "
      "on the CPU with a rule in --quant-config",
      origin.description, origin.op, job.accelerator,
      repairer.getFault().value_or(fault).description));
}

} // namespace mlir::armedge
