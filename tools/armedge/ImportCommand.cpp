#include "ImportFlags.h"

#include "armedge/Import/LoadModel.h"
#include "armedge/Support/Ownership.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

static Error saveModule(ModuleOp module, const std::string &outputPath) {
  return saveSealed(
      outputPath, "import", "the MLIR", [&](raw_ostream &out, StringRef seal) {
        if (outputPath.ends_with(".mlirbc")) {
          // The seal stands in for the producer's name. Only a request for an
          // older version can make this fail.
          std::ignore = seal.empty()
                            ? writeBytecodeToFile(module, out)
                            : writeBytecodeToFile(module, out,
                                                  BytecodeWriterConfig(seal));
          return;
        }
        module.print(out, OpPrintingFlags().enableDebugInfo().assumeVerified());
        if (!seal.empty())
          out << "// " << seal << "\n";
      });
}

static Expected<std::string> runImport(Invocation &call) {
  std::string model, outputPath = "-";
  ImportFlags flags;
  if (Error error = call.parse(flags.insertInto(
          {{"MODEL", "", &model,
            "A .pt2 from torch.export.save, an .onnx, a .tflite, or TOSA"},
           {"--output", "FILE", &outputPath,
            "Text, or bytecode if it ends in .mlirbc (default: print)", "-o"}},
          "--output")))
    return error;
  if (llvm::sys::fs::equivalent(model, outputPath))
    return makeError("the MLIR would replace the model '{0}'; give -o "
                     "another file",
                     model);
  if (Error error = call.require(model, "MODEL"))
    return error;
  ImportOptions options = flags.getOptions();
  options.pinsShapes = !options.inputShapes.empty();
  LoadedModel source(model, options);
  if (failed(source.load(call.messages)))
    return llvm::make_error<Stopped>();
  if (Error error = saveModule(*source.module, outputPath))
    return error;
  return "";
}

constexpr Command kImportCommand = {
    "import", "MODEL [-o FILE]",
    "Translate a model to MLIR, as it was exported",
    R"(  armedge import model.pt2 -o model.mlir
  armedge import model.pt2 | armedge-opt --armedge-prepare=target=ethos-u55-128
)",
    runImport};

} // namespace mlir::armedge
