#include "armedge/Vela/StandIns.h"

#include "armedge/Dialect/RuntimeWeights.h"
#include "armedge/Target/CostModel.h"
#include "armedge/Vela/Vela.h"

namespace mlir::armedge {

StandIns::StandIns(func::FuncOp function) {
  auto getProduct = [&](size_t number) -> npu::RuntimeProduct & {
    products.resize(std::max(products.size(), number + 1));
    return products[number];
  };
  for (auto [position, op] : llvm::enumerate(function.front())) {
    if (auto mark = op.getAttrOfType<DenseI64ArrayAttr>(kPackerMark)) {
      npu::RuntimeProduct &product = getProduct(mark[0]);
      product.room = mark[1];
      product.strides = {mark[2], mark[3], mark[4]};
      roles[int64_t(position)] = {size_t(mark[0])};
    }
    // Vela may name a convolution by the RESCALE that is fused into it.
    Operation *before =
        op.getNumOperands() ? op.getOperand(0).getDefiningOp() : nullptr;
    for (Operation *marked : {&op, before})
      if (auto mark =
              marked ? marked->getAttrOfType<DenseI64ArrayAttr>(kStandInMark)
                     : nullptr) {
        auto &matrices = getProduct(mark[0]).convolutions;
        matrices.resize(std::max<size_t>(matrices.size(), mark[1] + 1));
        roles[int64_t(position)] = {size_t(mark[0]), mark[1]};
      }
  }
}

std::vector<npu::RuntimeProduct>
StandIns::findCommands(const npu::CommandStream &stream,
                       const VelaResult &result) const {
  std::vector<npu::RuntimeProduct> found = products;
  for (const npu::Command &command : stream.commands) {
    auto source = result.commandSources.lower_bound(command.offset);
    const auto *kernel = std::get_if<npu::Kernel>(&command.operation);
    if (!kernel || source == result.commandSources.end() ||
        !roles.contains(source->second))
      continue;
    auto [product, matrix] = roles.at(source->second);
    // A copy between memories has the source of the operation that it serves.
    if (matrix && std::holds_alternative<npu::Convolution>(kernel->work))
      found[product].convolutions[*matrix].push_back(&command);
    else if (!matrix && kernel->stage.table)
      found[product].packer = &command;
  }
  return found;
}

/// Vela has counted the table over all tiles, and the convolutions but for the
/// bytes of their weights. An operation takes as long as its arithmetic or as
/// its traffic. The packer tells how fast the memory of the streams is.
void StandIns::addCycles(ArrayRef<npu::AddedWork> added,
                         VelaResult &result) const {
  // The copies that serve an operation are listed with it, and have no MACs.
  std::map<Role, NpuOperation *> operations;
  for (NpuOperation &operation : result.profile)
    if (auto role = roles.find(operation.tosaIndex); role != roles.end())
      if (NpuOperation *&main = operations[role->second];
          !main || std::tie(operation.macs, operation.cycles) >
                       std::tie(main->macs, main->cycles))
        main = &operation;
  // A packer comes before the matrices of its product.
  double cyclesPerByte = 0;
  for (auto [role, main] : operations) {
    NpuOperation &operation = *main;
    auto [product, matrix] = role;
    const npu::AddedWork &work = added[product];
    double more = 0;
    if (matrix) {
      more = double(operation.trafficCycles - operation.cycles) +
             cyclesPerByte * double(work.fetchedBytes[*matrix]);
    } else {
      cyclesPerByte =
          double(operation.trafficCycles) / double(2 * work.packedBytes);
      more = CostModel::estimateAddedCommands(work.kernels, work.waits);
    }
    int64_t cycles = std::max<int64_t>(std::llround(more), 0);
    operation.cycles += cycles;
    result.cost.cycles += cycles;
  }
}

static Error asVelaFailure(Error error) {
  return llvm::make_error<VelaFailure>("Vela's stream cannot be patched: " +
                                       toString(std::move(error)));
}

Error StandIns::patch(VelaResult &result) const {
  NpuProgram &program = result.program;
  if (program.outputs.empty())
    return asVelaFailure(makeError("it has no outputs"));
  program.outputs.pop_back();
  npu::CommandStream stream;
  if (Error error = stream.decode(program.commands))
    return asVelaFailure(std::move(error));
  auto size = int64_t(program.weights.size());
  Expected<std::vector<npu::AddedWork>> added = npu::patchRuntimeWeights(
      stream, findCommands(stream, result), program.commands, program.weights);
  if (!added)
    return asVelaFailure(added.takeError());
  addCycles(*added, result);
  result.cost.constantBytes += int64_t(program.weights.size()) - size;
  result.commandSources.clear();
  return Error::success();
}

} // namespace mlir::armedge
