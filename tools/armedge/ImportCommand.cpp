#include "CommandLine.h"

#include "armedge/Import/LoadModel.h"
#include "armedge/Support/Ownership.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

namespace fs = llvm::sys::fs;

static constexpr Command::Description kImportDescription = {
    "import", "MODEL [-o FILE]",
    "Translate a model to MLIR, as it was exported",
    R"(  armedge import model.pt2 -o model.mlir
  armedge import model.pt2 | armedge-opt --armedge-prepare=target=ethos-u55-128
)"};

namespace {
class ImportCommand : public Command {
public:
  ImportCommand() : Command(kImportDescription) {}

private:
  std::vector<Flag> getFlags() override {
    return {
        {"MODEL", "", &model, "A .pt2 from torch.export.save, or a TOSA file"},
        {"--output", "FILE", &outputPath,
         "Text, or bytecode if it ends in .mlirbc (default: print)", "-o"},
    };
  }

  Error checkArguments() const {
    if (fs::equivalent(model, outputPath))
      return makeError("the MLIR would replace the model '{0}'; give -o "
                       "another file",
                       model);
    return require(model, "MODEL");
  }

  Error save(ModuleOp module) const {
    return saveSealed(
        outputPath, "import", "the MLIR",
        [&](raw_ostream &out, StringRef seal) {
          if (outputPath.ends_with(".mlirbc")) {
            // The seal stands in for the producer's name. Only a request for an
            // older version can make this fail.
            std::ignore = seal.empty()
                              ? writeBytecodeToFile(module, out)
                              : writeBytecodeToFile(module, out,
                                                    BytecodeWriterConfig(seal));
            return;
          }
          module.print(out,
                       OpPrintingFlags().enableDebugInfo().assumeVerified());
          if (!seal.empty())
            out << "// " << seal << "\n";
        });
  }

  FailureOr<std::string> run(Messages &messages) override {
    if (failed(messages.check(checkArguments())))
      return failure();
    LoadedModel source(model);
    if (failed(source.load(messages)) ||
        failed(messages.check(save(*source.module))))
      return failure();
    return std::string();
  }

  std::string model, outputPath = "-";
};
} // namespace

std::unique_ptr<Command> createImportCommand() {
  return std::make_unique<ImportCommand>();
}

} // namespace mlir::armedge
