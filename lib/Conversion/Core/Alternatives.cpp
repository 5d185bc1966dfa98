#include "Core/Alternatives.h"
#include "armedge/Dialect/Layer.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static constexpr StringLiteral kAlternativeNames[] = {
    "swap-operands",      "fold-stride",    "spread-depth",
    "pair-pixels",        "flatten-pixels", "merge-phases",
    "split-heads",        "join-heads",     "halve-rows",
    "gather-taps",        "spread-kernel",  "transpose-by-convolution",
    "copy-by-convolution"};

static_assert(std::size(kAlternativeNames) ==
              size_t(Alternative::CopyByConvolution) + 1);

Expected<Alternatives> Alternatives::parse(ArrayRef<std::string> texts) {
  Alternatives alternatives;
  for (StringRef text : texts) {
    if (!llvm::is_contained(kAlternativeNames, text.split('@').first))
      return makeError("unknown alternative '{0}'; write NAME or NAME@NODE, "
                       "where NAME is one of {1}",
                       text, llvm::join(ArrayRef(kAlternativeNames), ", "));
    alternatives.taken.insert(text);
  }
  return alternatives;
}

bool Alternatives::chooses(Alternative alternative, Location location,
                           bool asARule) {
  StringRef name = kAlternativeNames[size_t(alternative)];
  std::string text = (name + "@" + Layer::of(location).node).str();
  offered.insert(text);
  return asARule != (taken.contains(name) || taken.contains(text));
}

} // namespace mlir::armedge
