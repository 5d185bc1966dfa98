// Records how far an integer input can go before its cast to float saturates.

#include "Ranges/RangeChooser.h"
#include "armedge/Analysis/IntegerRanges.h"
#include "armedge/Dialect/Signature.h"

namespace mlir::armedge {

void markIntegerReaches(func::FuncOp function) {
  IntegerLimits limits;
  for (CastOp cast : function.getOps<CastOp>()) {
    ObserveOp observer =
        isFloatTensor(cast.getType()) ? getResultObserver(cast) : nullptr;
    if (holdsReals(cast.getInput().getType()) || !observer ||
        !observer.getQuantizedType() ||
        hasChannelScales(*observer.getQuantizedType()))
      continue;
    Range reach = getReach(*observer.getQuantizedType());
    double slack = QuantParams::of(*observer.getQuantizedType()).getScale() / 2;
    IntegerRange own{std::ceil(reach.low - slack),
                     std::floor(reach.high + slack)};
    limits[cast.getInput()] =
        own.clampTo(limits.lookup_or(cast.getInput(), own));
  }
  propagateLimits(function.front(), limits);
  for (BlockArgument input : Signature(function).getInputs())
    if (auto found = limits.find(input);
        found != limits.end() && getRealDType(input.getType()) != DType::Bool)
      function.setArgAttr(
          input.getArgNumber(), kReachMark,
          DenseF64ArrayAttr::get(function.getContext(),
                                 {found->second.low, found->second.high}));
}

} // namespace mlir::armedge
