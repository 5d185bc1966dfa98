// Gathers what a compile learns about each of the user's layers.

#ifndef ARMEDGE_MEASURE_LAYERPROFILER_H
#define ARMEDGE_MEASURE_LAYERPROFILER_H

#include "armedge/Analysis/Masks.h"
#include "armedge/Artifact/CompiledRegion.h"
#include "armedge/Artifact/Manifest.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::armedge {

class LayerProfiler {
public:
  /// An op, in terms that conversion leaves as they are: its location, its
  /// name, and how many ops before it have the same.
  using OpKey = std::tuple<Location, OperationName, unsigned>;
  /// For each op, a part of its result on each sample.
  using Trace = DenseMap<OpKey, SmallVector<HostTensor, 0>>;

  /// Runs the float graph on the first few samples.
  Error traceFloat(func::FuncOp entry, StringRef samplesPath);

  /// Runs the quantized graph on the same, and notes the SQNR of each layer.
  Error compareWithFloat(func::FuncOp entry, StringRef samplesPath);

  /// Gives each layer its row and its precision.
  void listLayers(func::FuncOp entry);

  void addCpuOps(func::FuncOp entry);
  void addRegion(const CompiledRegion &region);

  /// Moves the layers and the timeline into `manifest`.
  void finish(Manifest &manifest);

private:
  size_t findRow(const Origin &origin);

  std::vector<LayerProfile> layers;
  std::vector<NpuStep> timeline;
  /// By node.
  llvm::StringMap<size_t> rows;
  Trace floatTrace;
  DenseMap<OpKey, MaskBounds> masks;
};

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_LAYERPROFILER_H
