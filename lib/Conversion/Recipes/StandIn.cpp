#include "Recipes/StandIn.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Convolution.h"
#include "TosaForVela/Utils/Graph.h"
#include "armedge/Dialect/RuntimeWeights.h"
#include "armedge/Execution/CommandStream/RuntimeWeights.h"
#include "armedge/Pass/ReportingPass.h"

namespace mlir::armedge {

using npu::kWeightRun;

/// Zeros fill the NPU's blocks of inputs and of outputs.
static Matrices padMatrices(TosaBuilder &tosa, const Matrices &given,
                            int64_t rowBlock, int64_t columnBlock) {
  Matrices padded = given;
  padded.rows = int64_t(llvm::alignTo(given.rows, rowBlock));
  padded.columns = int64_t(llvm::alignTo(given.columns, columnBlock));
  int64_t outer = padded.getOuter() - given.getOuter(),
          inner = padded.getInner() - given.getInner();
  Value codes = given.codes.value;
  Shape after{0, 0, outer, inner};
  if (given.isInterleaved && inner > 0) {
    codes = tosa.reshape(codes,
                         {1, given.getOuter(), given.count, given.getInner()});
    std::swap(after[1], after[2]);
  }
  padded.codes.value = tosa.pad(codes, Shape(4, 0), after, 0);
  return padded;
}

/// One transpose puts the runs of neighbouring columns side by side, which is
/// how a stream has them. The order of these tiles depends on the blocks that
/// Vela chooses, and is left to the patch.
static Value gatherTiles(TosaBuilder &tosa, const Matrices &weights,
                         int64_t cores, npu::TileStrides &strides) {
  int64_t runs = weights.rows / kWeightRun, columns = weights.columns;
  bool areMatricesOutermost = weights.isTransposed == weights.isInterleaved;
  int64_t perRun = columns * kWeightRun / cores;
  strides = {perRun * runs, perRun};
  if (areMatricesOutermost) {
    runs *= weights.count;
  } else {
    strides = {perRun, perRun * weights.count};
    columns *= weights.count;
  }
  Value codes = weights.codes.value;
  Value tiles =
      weights.isTransposed
          ? tosa.transpose(tosa.reshape(codes, {1, columns, runs, kWeightRun}),
                           {0, 2, 1, 3})
          : tosa.transpose(tosa.reshape(codes, {1, runs, kWeightRun, columns}),
                           {0, 1, 3, 2});
  if (cores == 1)
    return tiles;
  // The cores take the columns in turn.
  int64_t share = runs * columns / cores;
  strides.core = share * kWeightRun;
  return tosa.transpose(tosa.reshape(tiles, {1, share, cores, kWeightRun}),
                        {0, 2, 1, 3});
}

/// A table over all tiles, after one over some of them that makes room for the
/// streams' headers.
static Value buildStreams(TosaBuilder &tosa, const Matrices &rhs,
                          int64_t inputBlock, int64_t number) {
  int64_t cores = tosa.target.name == "ethos-u65-512" ? 2 : 1;
  Matrices weights =
      padMatrices(tosa, rhs, inputBlock, cores * kConvChannelBlock);
  npu::TileStrides strides;
  Value tiles = gatherTiles(tosa, weights, cores, strides);
  // Vela's block for this shape suits the copies that take its place. It has
  // several rows, since the NPU divides its buffer otherwise for a single one.
  int64_t bytes = countElements(getShape(tiles));
  int64_t rowBytes = inputBlock * kConvChannelBlock;
  tiles = tosa.reshape(tiles, {1, bytes / rowBytes, inputBlock / kWeightRun,
                               kWeightRun * kConvChannelBlock});
  int64_t spareRows = llvm::divideCeil(
      npu::boundFrameBytes(rhs.count * cores, rhs.columns, bytes), rowBytes);

  HostTensor entries = HostTensor::allocate(DType::I8, {256});
  for (auto [index, entry] : llvm::enumerate(entries.mutableValues<int8_t>()))
    entry = int8_t(npu::encodeWeight(int8_t(int(index) + INT8_MIN)));
  Value table = tosa.constant(entries);
  Value spare =
      tosa.unary<tosa::TableOp>(tosa.slice(tiles, 1, {0, spareRows, 1}), table);
  Value packed = tosa.unary<tosa::TableOp>(tiles, table);
  packed.getDefiningOp()->setDiscardableAttr(
      kPackerMark, tosa.builder.getDenseI64ArrayAttr(
                       {number, spareRows * rowBytes, strides.matrix,
                        strides.run, strides.core}));
  return tosa.concat({spare, packed}, 1);
}

StandIn buildStandIn(TosaBuilder &tosa, const Matrices &lhs,
                     const Matrices &rhs, const Matrices &result, double factor,
                     int64_t number) {
  Encoding from = lhs.codes.encoding, to = result.codes.encoding;
  from.scale = to.scale = 1;
  Value streams =
      buildStreams(tosa, rhs, from.getBits() == 8 ? 32 : 16, number);

  // Zeros take no flash, and no time to be brought from there.
  int64_t depth = lhs.columns;
  Convolution convolution{{1, 1, lhs.rows, depth},
                          Filter::plain(HostTensor::filled(
                              DType::I8, {rhs.columns, 1, 1, depth}, 0))};
  convolution.filter.scales.assign(rhs.columns, factor);
  SmallVector<Value> parts;
  for (int64_t matrix : llvm::seq(lhs.count)) {
    Value rows =
        lhs.isInterleaved
            ? tosa.slice(lhs.codes.value, 3, {matrix * depth, depth, 1})
            : tosa.slice(lhs.codes.value, 1, {matrix, 1, 1});
    parts.push_back(convolution.emit(tosa, {rows, from}, to).value);
    Value sums = parts.back().getDefiningOp()->getOperand(0);
    sums.getDefiningOp()->setDiscardableAttr(
        kStandInMark, tosa.builder.getDenseI64ArrayAttr({number, matrix}));
  }
  return {streams, tosa.concat(parts, result.isInterleaved ? 3 : 1)};
}

/// The first element of `value`, in int8.
static EncodedValue tapElement(TosaBuilder &tosa, Value value) {
  int64_t rank = getRank(value);
  Value element = tosa.reshape(
      tosa.slice(value, Shape(rank, 0), Shape(rank, 1)), Shape(4, 1));
  return rescale(tosa, {element, {getElementTypeOrSelf(value)}},
                 tosa.symmetric(8));
}

void addScaffold(func::FuncOp function, ArrayRef<StandIn> standIns,
                 const Target &target) {
  Operation *terminator = function.front().getTerminator();
  SmallVector<Value> results(terminator->getOperands());
  // A reshape that nothing reads would hide the last view of a product.
  for (const StandIn &standIn : standIns)
    terminator->insertOperands(0, {standIn.streams, standIn.result});
  eraseDeadOps(function);
  terminator->setOperands(results);

  Alternatives none;
  TosaBuilder tosa(&function.front(), target, none, function.getLoc());
  tosa.builder.setInsertionPoint(terminator);
  EncodedValue scaffold;
  for (const StandIn &standIn : standIns) {
    tosa.location = standIn.result.getLoc();
    EncodedValue first = tapElement(tosa, standIn.streams);
    // Vela would copy a tensor to reshape it if anything else read it.
    EncodedValue second = tapElement(tosa, vela::followViews(standIn.result));
    // Vela takes the last operand first, as it does the last result.
    EncodedValue both = add(tosa, second, first, first.encoding);
    scaffold = scaffold.value ? add(tosa, both, scaffold, both.encoding) : both;
  }
  terminator->insertOperands(results.size(), scaffold.value);
  std::ignore =
      function.insertResult(results.size(), scaffold.value.getType(), {});
}

} // namespace mlir::armedge
