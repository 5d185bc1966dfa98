#include "Description.h"
#include "armedge/Target/Container.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

namespace mlir::armedge {

std::string escapeControls(StringRef text) {
  std::string escaped;
  for (char c : text)
    if (llvm::isASCII(c) && !llvm::isPrint(c))
      escaped += "\\x" + llvm::toHex(StringRef(&c, 1));
    else
      escaped += c;
  return escaped;
}

void Description::add(StringRef label, const Twine &value) {
  text += llvm::formatv("{0,-13}{1}\n", label, escapeControls(value.str()));
}

void Description::addSize(StringRef label, int64_t bytes) {
  add(label, llvm::formatv("{0:N} bytes", bytes));
}

/// The driver compares the NPU's configuration register with a word that
/// follows the first action of a payload, or is in the metadata of a COP2.
static std::string findAccelerator(StringRef commands) {
  constexpr StringRef kProducts[] = {"u55", "u65", "u85"};
  bool isCop2 = commands.starts_with("COP2");
  size_t offset = isCop2 ? 40 : 8;
  if (commands.size() < offset + 4 ||
      (!isCop2 && !commands.starts_with("COP1\x01")))
    return "";
  uint32_t config = llvm::support::endian::read32le(commands.data() + offset);
  uint32_t product = config >> 28, log2Macs = config & 0xf;
  if (product >= std::size(kProducts))
    return "";
  return llvm::formatv(", for ethos-{0}-{1}", kProducts[product],
                       1 << log2Macs);
}

void Description::addCommands(StringRef commands) {
  add("Commands", llvm::formatv("{0:N} bytes{1}", commands.size(),
                                findAccelerator(commands)));
}

Error Description::addContainer(StringRef bytes) {
  Expected<NpuProgram> program = readContainer(bytes);
  if (!program)
    return program.takeError();
  addCommands(program->commands);
  addSize("Weights", program->weights.size());
  addSize("Scratch", program->scratchSize);
  for (auto [label, tensors] : {std::pair{"NPU input", &program->inputs},
                                {"NPU output", &program->outputs}})
    for (const NpuTensor &tensor : *tensors)
      add(label, llvm::formatv("{0} of {1}-byte elements, at offset {2}",
                               formatShape(tensor.shape), tensor.elementSize,
                               tensor.offset));
  return Error::success();
}

} // namespace mlir::armedge
