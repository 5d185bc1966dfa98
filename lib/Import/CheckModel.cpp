#include "CheckModel.h"

#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Support/HostTensor.h"
#include "armedge/Support/Limits.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace mlir::armedge {

bool hasShallowNesting(StringRef text) {
  int depth = 0;
  bool inString = false;
  for (size_t index = 0; index < text.size(); ++index) {
    char letter = text[index];
    if (letter == '"')
      inString = !inString;
    else if (inString)
      index += letter == '\\';
    else if (text.substr(index, 2) == "//")
      index = std::min(text.find_first_of("\r\n", index), text.size());
    else if (text.substr(index, 2) == "->")
      ++index;
    else if (StringRef(")]}>").contains(letter))
      depth = std::max(depth - 1, 0);
    else if (StringRef("([{<").contains(letter) && ++depth > kMaxNesting)
      return false;
  }
  return true;
}

static LogicalResult checkTensorSize(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  if (!tensor)
    return success();
  double extent = 1;
  for (int64_t size : tensor.getShape())
    extent *= std::max<int64_t>(size, 1);
  if (extent <= kMaxTensorElements && tensor.getRank() <= kMaxTensorRank)
    return success();
  return emitError(value.getLoc())
         << "a tensor has the shape " << formatShape(tensor.getShape())
         << ", but the limit is " << kMaxTensorRank << " dimensions and "
         << kMaxTensorElements << " elements; use a smaller model";
}

static LogicalResult checkSizes(ModuleOp module) {
  int64_t numOps = 0;
  auto fit = [](ValueRange values) {
    return llvm::all_of(
        values, [](Value value) { return succeeded(checkTensorSize(value)); });
  };
  WalkResult result = module.walk([&](Block *block) -> WalkResult {
    numOps += block->getOperations().size();
    if (numOps > kMaxImportedOps)
      return emitError(module.getLoc())
             << "the model exceeds the limit of " << kMaxImportedOps
             << " ops; use a smaller one";
    return success(fit(block->getArguments()) &&
                   llvm::all_of(*block, [&](Operation &op) {
                     return fit(op.getResults());
                   }));
  });
  return failure(result.wasInterrupted());
}

namespace {
class CallChecker {
public:
  /// `depth` counts the calls that lead to `function`.
  LogicalResult check(func::FuncOp function, int depth) {
    if (!function.isExternal() && !function.getBody().hasOneBlock())
      return emitError(function.getLoc())
             << "function '" << function.getName()
             << "' has several blocks; write it as one, with armedge.cond and "
                "armedge.while";
    // A height is unknown until it is done, so that a cycle ends at the limit.
    if (depth + heights.lookup(function) > kMaxNesting)
      return emitError(function.getLoc())
             << "function '" << function.getName()
             << "' is recursive, or its calls nest more than " << kMaxNesting
             << " deep; write a loop with armedge.while";
    if (heights.contains(function))
      return success();
    int height = 0;
    WalkResult result = function.walk([&](func::CallOp call) -> WalkResult {
      auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
          call, call.getCalleeAttr());
      if (callee.isExternal() && !callee->hasAttr(kRegionMark))
        return emitError(call.getLoc())
               << "function '" << callee.getName()
               << "' is called, but has no body; give it one";
      if (failed(check(callee, depth + 1)))
        return failure();
      height = std::max(height, heights.lookup(callee) + 1);
      return success();
    });
    heights[function] = height;
    return failure(result.wasInterrupted());
  }

private:
  SymbolTableCollection symbols;
  /// The longest chain of calls that starts in each function.
  DenseMap<Operation *, int> heights;
};
} // namespace

/// TOSA has further types, which armedge-adopt-tosa judges.
static LogicalResult checkInputTypes(func::FuncOp entry) {
  if (!entry || !entry.getOps<tosa::TosaOp>().empty())
    return success();
  for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes()))
    if (isa<ShapedType>(type) && !isModelTensor(type))
      return emitError(entry.getLoc())
             << "input '" << getInputName(entry, index) << "' has type " << type
             << "; use a ranked tensor of f32, i1, ui8, or i8 to i64";
  return success();
}

LogicalResult checkModel(ModuleOp module) {
  if (failed(checkSingleEntry(module)) ||
      failed(checkInputTypes(getEntryFunction(module))))
    return failure();
  CallChecker calls;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (failed(calls.check(function, 0)))
      return failure();
  return checkSizes(module);
}

} // namespace mlir::armedge
