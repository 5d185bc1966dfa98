#include "armedge/Support/ByteSize.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::armedge {

Expected<int64_t> parseByteSize(StringRef text) {
  constexpr double kLargest = int64_t(1) << 40;
  StringRef digits =
      text.take_while([](char c) { return llvm::isDigit(c) || c == '.'; });
  std::string suffix = text.drop_front(digits.size()).trim().lower();
  double unit = llvm::StringSwitch<double>(suffix)
                    .Cases({"", "b"}, 1)
                    .Cases({"k", "kb", "kib"}, 1 << 10)
                    .Cases({"m", "mb", "mib"}, 1 << 20)
                    .Cases({"g", "gb", "gib"}, 1 << 30)
                    .Default(0);
  double number = 0;
  if (!llvm::to_float(digits, number) || number * unit < 1 ||
      number * unit > kLargest)
    return makeError("'{0}' is not a size of memory; write one such as 4096, "
                     "384KiB or 2M",
                     text);
  return int64_t(number * unit);
}

std::string formatByteSize(int64_t bytes) {
  if (bytes < 1024)
    return llvm::formatv("{0} byte{1}", bytes, bytes == 1 ? "" : "s");
  if (bytes < 10 << 20)
    return llvm::formatv("{0:f1} KiB", bytes / 1024.0);
  return llvm::formatv("{0:f1} MiB", bytes / double(1 << 20));
}

} // namespace mlir::armedge
