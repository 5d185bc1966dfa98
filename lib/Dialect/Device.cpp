#include "armedge/Dialect/Device.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

using Device = std::pair<StringRef, unsigned>;

static std::optional<Device> parseDevice(StringRef text) {
  auto [type, indexText] = text.split(':');
  unsigned index = 0;
  if (type.empty() || !llvm::isLower(type.front()) ||
      !llvm::all_of(type, llvm::isAlnum) ||
      (text.contains(':') && indexText.getAsInteger(10, index)))
    return std::nullopt;
  return Device(type, index);
}

bool isDeviceName(StringRef text) { return parseDevice(text).has_value(); }

bool isSameDevice(std::optional<StringRef> lhs, std::optional<StringRef> rhs) {
  std::optional<Device> device = parseDevice(lhs.value_or("cpu"));
  return device ? device == parseDevice(rhs.value_or("cpu")) : lhs == rhs;
}

} // namespace mlir::armedge
