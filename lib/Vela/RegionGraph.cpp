#include "armedge/Vela/RegionGraph.h"

#include "armedge/Dialect/Types.h"
#include "mlir/IR/Matchers.h"

namespace mlir::armedge {

/// The values on which a result of `function` depends.
static DenseSet<Value> findLiveValues(func::FuncOp function) {
  DenseSet<Value> live;
  auto isLive = [&](Value value) { return live.contains(value); };
  for (Operation &op : llvm::reverse(function.front()))
    if (op.getNumResults() == 0 || llvm::any_of(op.getResults(), isLive))
      op.walk([&](Operation *user) { live.insert_range(user->getOperands()); });
  return live;
}

static GraphTensor describe(Value value, bool isUsed) {
  return {Shape(getShape(value)),
          getByteWidth(getStorageDType(value.getType())), isUsed};
}

/// Vela's allocator takes time by the cube of the tensors that live at once,
/// for each op. Inputs and outputs are sure to, so tell whether those alone
/// would cost it more than about five seconds.
static bool hasTooManyPorts(func::FuncOp function) {
  static constexpr double kMostSteps = 7e10;
  double ports = std::max(function.getNumArguments(), function.getNumResults());
  // Vela fuses about three ops into one, and makes one of each input of a
  // concat.
  double ops = double(function.front().getOperations().size()) / 3 + ports;
  return ops * ports * ports * ports > kMostSteps;
}

RegionGraph::RegionGraph(func::FuncOp function,
                         std::shared_ptr<const std::string> tosa)
    : tosa(std::move(tosa)), standIns(function),
      skipsAllocator(hasTooManyPorts(function)) {
  DenseSet<Value> live = findLiveValues(function);
  for (Value input : function.getArguments())
    inputs.push_back(describe(input, live.contains(input)));
  for (Value output : function.front().getTerminator()->getOperands())
    outputs.push_back(describe(output, /*isUsed=*/true));
  if (standIns.countProducts() > 0)
    outputs.pop_back();
  DenseMap<Attribute, size_t> owners;
  for (Operation &op : function.front().without_terminator()) {
    size_t owner = weightOwners.size();
    Attribute weights;
    if (op.getNumOperands() > 1 &&
        matchPattern(op.getOperand(1), m_Constant(&weights)))
      owner = owners.try_emplace(weights, owner).first->second;
    weightOwners.push_back(owner);
  }
}

/// Vela tells the weights that each operation reads, but stores them only once
/// for all steps of a loop or parts of a layer.
void RegionGraph::countWeightsOnce(VelaResult &result) const {
  DenseSet<std::pair<size_t, int64_t>> seen;
  for (NpuOperation &operation : result.profile)
    if (size_t index = operation.tosaIndex;
        index < weightOwners.size() &&
        !seen.insert({weightOwners[index], operation.weightBytes}).second)
      operation.weightBytes = 0;
}

Expected<CompiledRegion> RegionGraph::compile(Vela &vela, VelaJob job) const {
  job.tosa = *tosa;
  // A flag of the user's comes later, and so wins.
  if (skipsAllocator)
    job.extraFlags.emplace(job.extraFlags.begin(),
                           "--tensor-allocator=LinearAlloc");
  CompiledRegion region{.flags = job.extraFlags};
  region.runtimeProducts = int64_t(standIns.countProducts());
  job.wantsProfile |= region.runtimeProducts > 0;
  if (Error error = vela.compile(job).moveInto(region.vela))
    return error;
  if (region.runtimeProducts > 0)
    if (Error error = standIns.patch(region.vela))
      return error;
  if (Error error =
          matchGraphTensors(region.vela, inputs, outputs, job.separatesIo))
    return llvm::make_error<MismatchedTensors>(toString(std::move(error)));
  countWeightsOnce(region.vela);
  region.binary = writeContainer(region.vela.program);
  // The container holds them now.
  region.vela.program.weights = std::string();
  return region;
}

} // namespace mlir::armedge
