#include "Probe.h"
#include "armedge/Data/Npy.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Pipelines/Pipelines.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static SmallVector<StringRef> splitTypes(StringRef list) {
  SmallVector<StringRef> types;
  list.trim("()").split(types, ", ");
  return types;
}

static std::string getStoredValue(StringRef type) {
  return type.ends_with("i32>") || type.ends_with("i64>") ? "2" : "0.5";
}

Expected<Probe> Probe::parse(StringRef op, StringRef aliases,
                             MLIRContext &context) {
  auto [head, signature] = op.split(" : ");
  auto [operandTypes, resultTypes] = signature.split(" {").first.split(" -> ");

  SmallVector<std::string> arguments;
  std::string stored;
  for (StringRef type : splitTypes(operandTypes)) {
    head = head.split('%').second;
    StringRef name = head.take_front();
    if (name < "u")
      arguments.push_back(llvm::formatv("%{0}: {1}", name, type));
    else
      stored +=
          llvm::formatv("%{0} = armedge.parameter \"{0}\" = dense<{1}> : {2}\n",
                        name, getStoredValue(type), type);
  }
  SmallVector<StringRef> results = splitTypes(resultTypes);
  std::string text = llvm::formatv(
      "{0}func.func @main({1}) -> {2} {{\n{3}%y:{4} = armedge.{5}\n"
      "return %y#{6} : {2}\n}",
      aliases, llvm::join(arguments, ", "), results.back(), stored,
      results.size(), op, results.size() - 1);

  Probe probe;
  probe.module = parseSourceString<ModuleOp>(text, &context);
  if (!probe.module)
    return makeError("the probe is malformed");
  return probe;
}

/// Integers are valid as indices and as divisors, and floats lie in (0, 1).
static HostTensor makeSample(Value input) {
  HostTensor sample = HostTensor::allocate(DType::F32, getShape(input));
  DType dtype = getStorageDType(input.getType());
  for (auto [index, value] : llvm::enumerate(sample.mutableValues<float>())) {
    auto step = static_cast<float>(index % 7);
    value = dtype == DType::Bool ? static_cast<float>(index % 2)
            : isFloat(dtype)     ? (step + 1) / 8
                                 : step + 1;
  }
  return sample.cast(dtype);
}

Error Probe::writeSamples(StringRef path) const {
  SmallVector<std::string> names;
  SmallVector<HostTensor> samples;
  for (BlockArgument input : getEntryFunction(*module).getArguments()) {
    names.push_back("arr_" + std::to_string(input.getArgNumber()));
    samples.push_back(makeSample(input));
  }
  auto writer = NpzWriter::create(path, names, /*rowCount=*/1);
  if (!writer)
    return writer.takeError();
  if (Error error = (*writer)->append(samples))
    return error;
  return (*writer)->finish();
}

Expected<std::string> Probe::findRefusal(StringRef target, StringRef scheme,
                                         StringRef samplesPath) const {
  CompileSpec spec;
  spec.target = target;
  spec.scheme = scheme;
  spec.calibration = samplesPath;
  Expected<Pipeline> pipeline = Pipeline::build(spec);
  if (!pipeline)
    return pipeline.takeError();

  OwningOpRef<ModuleOp> compiled = module.get().clone();
  std::string error;
  ScopedDiagnosticHandler handler(
      compiled->getContext(), [&](Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
          error = diagnostic.str();
      });
  if (failed(runPipeline(*compiled, pipeline->str())))
    return makeError("{0} {1}: {2}", target, scheme, error);

  for (Operation &op : getEntryFunction(*compiled).getOps())
    if (auto reason = op.getAttrOfType<StringAttr>(kCpuMark);
        reason && !reason.empty())
      return reason.str();
  return "";
}

} // namespace mlir::armedge
