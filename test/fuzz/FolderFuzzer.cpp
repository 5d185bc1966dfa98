#include "Bundle.h"
#include "Fuzzers.h"
#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Execution/Context.h"
#include "armedge/Export/FileProgram.h"
#include "armedge/Export/Inspect.h"
#include "armedge/Export/Report.h"
#include "armedge/TosaFile/TosaFile.h"
#include "armedge/TosaFile/TosaTensors.h"
#include "armedge/TosaInterpreter/TosaInterpreter.h"

namespace mlir::armedge::fuzz {

/// As a folder would run it, but many times faster, in one context.
static void runTosaFile(StringRef bytes) {
  static std::unique_ptr<MLIRContext> context;
  static int numUses = 0;
  if (numUses++ % 1000 == 0)
    context = createContext();
  Expected<OwningOpRef<ModuleOp>> module = readTosaFile(bytes, context.get());
  if (!isOk(module) || !hasOnlySmallTensors(**module))
    return;
  func::FuncOp function = getEntryFunction(**module);
  auto interpreter = TosaInterpreter::create(function);
  if (!isOk(interpreter))
    return;
  SmallVector<HostTensor> inputs;
  for (Value input : function.getArguments())
    if (std::optional<DType> dtype = getTosaDType(input.getType()))
      inputs.push_back(HostTensor::filled(*dtype, getShape(input), 1));
  llvm::consumeError((*interpreter)->run(inputs).takeError());
}

static void runOnOnes(Expected<std::unique_ptr<Program>> program) {
  if (!isOk(program))
    return;
  Sample inputs;
  for (const InputSignature &input : (*program)->getInputs())
    inputs.push_back(HostTensor::filled(input.dtype, input.shape, 1));
  llvm::consumeError((*program)->run(inputs).takeError());
}

static void useFolder(StringRef folder) {
  llvm::consumeError(inspect(folder).takeError());
  Expected<CompiledModel> model = CompiledModel::load(folder);
  if (!isOk(model))
    return;
  Expected<Manifest> again = Manifest::parse(model->manifest.toJson());
  require(isOk(again), "a manifest that was read can be written");
  renderReportPage(model->manifest, "title");
  runOnOnes(model->loadProgram());
}

/// The stream's own fuzzer runs streams, within a bound on their work.
static void useFile(StringRef path) {
  llvm::consumeError(inspect(path).takeError());
  llvm::consumeError(inspectCommands(path).takeError());
  llvm::consumeError(FileProgram::load(path).takeError());
}

/// A bundle is a folder, and any other input one of its files.
void fuzzFolder(StringRef input) {
  if (std::vector<Member> members = splitBundle(input); !members.empty())
    useFolder(writeScratchFolder(members));
  else if (input.substr(4, 4) == "TOSA")
    runTosaFile(input);
  else if (!input.starts_with("ML\xefR"))
    useFile(writeScratchFile(input));
}

} // namespace mlir::armedge::fuzz
