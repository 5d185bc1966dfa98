#include "Writer.h"

#include "Template.h"
#include "armedge/Support/Version.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Format.h"

namespace mlir::armedge {

using llvm::formatv;

/// No other variable shares a line of the cache with what the NPU writes.
static constexpr int64_t kCacheLineBytes = 32;

namespace {
/// An array of C, which holds many pieces.
class Pool {
public:
  explicit Pool(size_t alignment) : alignment(alignment) {}

  /// Returns the piece's offset.
  size_t add(StringRef piece) {
    size_t offset = bytes.size();
    bytes += piece;
    bytes.resize(llvm::alignTo(bytes.size(), alignment));
    return offset;
  }

  void define(StringRef name, raw_ostream &out) const {
    constexpr size_t kBytesPerLine = 32;
    out << "static const uint32_t " << name << "[] = {";
    for (size_t at = 0; at < bytes.size(); at += 4)
      out << (at % kBytesPerLine ? " " : "\n  ")
          << llvm::format_hex(llvm::support::endian::read32le(&bytes[at]), 10)
          << ",";
    out << "\n};\n";
  }

  int64_t getSize() const { return int64_t(bytes.size()); }

private:
  size_t alignment;
  std::string bytes;
};
} // namespace

/// A memory mode's name comes from the user's file.
static std::string keepPlainLetters(StringRef text) {
  std::string plain = text.str();
  for (char &letter : plain)
    if (!llvm::isAlnum(letter) && !StringRef("-.").contains(letter))
      letter = '_';
  return plain;
}

ConformanceSource writeConformanceSource(ArrayRef<CaseRun> runs,
                                         StringRef target) {
  constexpr size_t kDriverAlignment = 16;
  Pool constants(kDriverAlignment), vectors(sizeof(uint32_t));
  auto addConstant = [&](StringRef bytes) -> std::string {
    return formatv("{{{0}, {1}}", constants.add(bytes), bytes.size());
  };
  ConformanceSource source;
  std::string streams, tensors, settings;
  for (const CaseRun &run : runs) {
    const NpuProgram &program = run.program;
    std::string commands = addConstant(program.commands);
    streams +=
        formatv("  {{\"{0}\", {1}, {2}, {3}, {4}, {5}, {6}},\n", run.name,
                commands, addConstant(program.weights), program.fastScratchSize,
                run.inputs.size(), run.answers.size(), run.reported.size());
    for (auto [place, bytes] : llvm::zip_equal(
             llvm::concat<const NpuTensor>(program.inputs, program.outputs),
             llvm::concat<const std::string>(run.inputs, run.answers)))
      tensors += formatv("  {{{0}, {1}, {2}},\n", place.offset,
                         vectors.add(bytes), bytes.size());
    for (const npu::Setting &setting : run.reported)
      settings += formatv("  \"{0}\",\n", setting.format());
    source.arenaBytes = std::max(source.arenaBytes, program.scratchSize);
    source.fastBytes = std::max(source.fastBytes, program.fastScratchSize);
  }
  for (int64_t *bytes : {&source.arenaBytes, &source.fastBytes})
    *bytes = int64_t(llvm::alignTo(*bytes, kCacheLineBytes));
  source.streamBytes = constants.getSize();
  source.vectorBytes = vectors.getSize();

  std::string title =
      formatv("Conformance of {0} in {1}, by armedge {2}", target,
              keepPlainLetters(runs.front().memoryMode), getArmEdgeVersion());
  llvm::raw_string_ostream out(source.text);
  out << "/* " << title << ".\n"
      << " * Compares the NPU with armedge's simulator. Do not edit. */\n"
      << kConformanceHead << "#define TITLE \"" << title << "\"\n"
      << "#define ARENA_SIZE " << source.arenaBytes << "u\n"
      << "#define FAST_SCRATCH_SIZE " << source.fastBytes << "u\n\n"
      << "static const char *const settings[] = {\n"
      << settings << "};\n\n"
      << "static const struct stream streams[] = {\n"
      << streams << "};\n\n"
      << "static const struct tensor tensors[] = {\n"
      << tensors << "};\n\n"
      << "PLACED_IN(CONFORMANCE_STREAMS_SECTION)\n";
  constants.define("constants", out);
  vectors.define("vectors", out << "\n");
  out << kConformanceTail;
  return source;
}

} // namespace mlir::armedge
