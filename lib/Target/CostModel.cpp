#include "armedge/Target/CostModel.h"

#include "llvm/Support/MathExtras.h"

namespace mlir::armedge {

static constexpr double kCyclesPerOp = 400;
static constexpr double kCyclesPerProduct = 1.0 / 128, kCyclesPerElement = 0.25;

CostModel CostModel::of(const Target &target) {
  bool isU55 = target.family == TargetFamily::U55;
  bool isU85 = target.family == TargetFamily::U85;
  // The U55 reads its constants from flash.
  return {.weightBytesPerCycle = isU55 ? 1.0 : 2.0,
          .hasMatrixUnit = target.limits.hasInt16Matmul,
          .rereadsConstantOperands = isU55,
          .transposesWhileWriting = isU85,
          .longestFastRow = isU85 ? 512 : target.limits.maxAxis,
          .prefersTapsToDepth = isU85,
          .takesTapsInFours = target.isEthosU() && !isU85,
          .addsWhileWriting = isU85,
          .pixelsAlongRow = target.name == "ethos-u55-128" ? 2 : 1};
}

double CostModel::estimateConvolution(const ConvolutionSize &size) const {
  // In a cycle, the smallest common NPU serves 2 pixels of 8 output channels
  // with 8 inputs. It takes those 4 taps at a time, or else 32 inputs at a
  // time, and cannot decode weights fast enough for fewer than 16 pixels.
  static constexpr double kOutputsPerCycle = 16, kLeastSteps = 8,
                          kLeastPixels = 16;
  double steps = std::min(
      llvm::alignTo(size.taps, 4) * llvm::divideCeil(size.inputsPerGroup, 8),
      size.taps * 4 * llvm::divideCeil(size.inputsPerGroup, 32));
  double cycles = std::max<double>(size.pixels, kLeastPixels) *
                  std::max(steps, kLeastSteps) *
                  llvm::alignTo(size.outputs, kConvChannelBlock) /
                  kOutputsPerCycle;
  // Each op reads its weights anew, and zeros take less room.
  double bytes = size.weights - 0.8 * size.zeroWeights;
  return std::max(cycles, bytes / weightBytesPerCycle) + kCyclesPerOp;
}

double CostModel::estimateSum(int64_t elements) const {
  return 1.5 * double(elements) + kCyclesPerOp;
}

double CostModel::estimatePass(int64_t elements) const {
  return estimateCopy(elements) + kCyclesPerOp;
}

double CostModel::estimateGatherByRuns(const GatherSize &size,
                                       int64_t runs) const {
  // The NPU moves a block of channels as quickly as a single one.
  double elements = double(size.outer * size.inner) * size.count;
  return runs * (kCyclesPerOp + 4 * size.outer) + elements / 2;
}

double CostModel::estimateGatherByConvolution(const GatherSize &size) const {
  // A convolution needs its axis last, which may take two transposes.
  double rows = size.outer * size.inner;
  return size.size * size.count *
             (rows * kCyclesPerProduct + kCyclesPerElement) +
         (size.inner > 1 ? rows * (size.size + size.count) : 0) +
         3 * kCyclesPerOp;
}

double CostModel::estimateGatherAtRunTime(const GatherSize &size,
                                          bool hasGather) const {
  // Each index is a transfer of its own.
  static constexpr double kCyclesPerIndex = 16;
  int64_t indices = size.outer * size.count;
  if (hasGather)
    return estimatePass(indices * size.inner) + kCyclesPerIndex * indices;
  return 2 * estimatePass(indices * size.inner * size.size);
}

double CostModel::estimateCpuPass(int64_t elements) {
  static constexpr double kCyclesPerCpuElement = 8;
  return kCyclesPerCpuElement * double(elements);
}

int64_t MatmulSize::countPackedBytes() const {
  return matrices * int64_t(llvm::alignTo(depth, 32) *
                            llvm::alignTo(columns, 2 * kConvChannelBlock));
}

double CostModel::estimateMatmul(const MatmulSize &size) const {
  // Each column is a MUL and a REDUCE_SUM over the whole first operand.
  static constexpr double kCyclesPerMultiply = 0.85;
  return kCyclesPerMultiply * double(size.matrices * size.columns) *
         double(size.rows * size.depth);
}

double CostModel::estimateRuntimeProduct(const MatmulSize &size) const {
  // The second operand is padded, transposed and looked up in a table.
  static constexpr double kCyclesPerPackedByte = 2.5;
  static constexpr int64_t kKernels = 16, kWaits = 2;
  return double(size.matrices) *
             estimateConvolution({size.rows, 1, size.depth, size.columns}) +
         kCyclesPerPackedByte * double(size.countPackedBytes()) +
         estimateAddedCommands(kKernels, kWaits);
}

double CostModel::estimateAddedCommands(int64_t kernels, int64_t waits) {
  // A kernel that overlaps the one before it loses only a memory's latency.
  static constexpr double kCyclesPerKernel = 100;
  return kCyclesPerKernel * double(kernels) + kCyclesPerOp * double(waits);
}

double CostModel::estimateWiderProducts(int64_t products,
                                        bool areOfMatmul) const {
  return products * (areOfMatmul && !hasMatrixUnit ? kCyclesPerElement
                                                   : kCyclesPerProduct);
}

double CostModel::estimateWiderElements(int64_t elements) const {
  return elements * kCyclesPerElement;
}

} // namespace mlir::armedge
