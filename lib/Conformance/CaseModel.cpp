#include "CaseModel.h"

#include "armedge/Artifact/SeededInputs.h"
#include "armedge/Data/Npy.h"
#include "armedge/Dialect/Types.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

namespace {
/// Spells out a graph as MLIR, line by line.
class GraphExpander {
public:
  explicit GraphExpander(MLIRContext *context) : context(context) {}

  Error addLine(StringRef line);
  std::string getFunction() const;
  Error saveSamples(StringRef path);

private:
  struct Input {
    std::string name;
    Type type;
    int64_t largest;
  };
  struct Definition {
    std::string type;
    bool isRead = false;
  };

  HostTensor drawReals(ArrayRef<int64_t> shape, float reach);
  std::string spellWeight(StringRef name, RankedTensorType type, bool isSparse);
  std::string spellOp(StringRef op);

  MLIRContext *context;
  SeededInputs seeded;
  llvm::MapVector<StringRef, Definition> values;
  std::vector<Input> inputs;
  std::string body;
};
} // namespace

HostTensor GraphExpander::drawReals(ArrayRef<int64_t> shape, float reach) {
  constexpr int64_t kSteps = 4096;
  // Off centre, so that tensors get zero points.
  HostTensor reals = seeded.draw(DType::F32, shape, -kSteps * 7 / 8, kSteps);
  for (float &real : reals.mutableValues<float>())
    real *= reach / kSteps;
  return reals;
}

static std::string formatDense(const HostTensor &tensor) {
  StringRef bytes(tensor.bytes().data(), tensor.bytes().size());
  return "dense<\"0x" + llvm::toHex(bytes) + "\">";
}

/// Returns all that precedes the result's type.
std::string GraphExpander::spellWeight(StringRef name, RankedTensorType type,
                                       bool isSparse) {
  ArrayRef<int64_t> shape = type.getShape();
  if (DType dtype = getStorageDType(type); !isFloat(dtype)) {
    // TOSA wants the step between two entries of a table to fit their type.
    auto [low, high] = getCodeRange(dtype);
    return llvm::formatv(
        "\"tosa.const\"() {{values = {0} : {1}} : () ->",
        formatDense(seeded.draw(dtype, shape, low / 2, high / 2)), type);
  }
  HostTensor weight =
      drawReals(shape, 1 / std::sqrt(float(countElements(shape.drop_front()))));
  if (isSparse)
    for (auto [index, real] : llvm::enumerate(weight.mutableValues<float>()))
      if (index / countElements(shape.drop_front(2)) % 2)
        real = 0;
  return llvm::formatv("armedge.parameter \"{0}\" = {1} :", name,
                       formatDense(weight));
}

/// Returns all that precedes the result's type.
std::string GraphExpander::spellOp(StringRef op) {
  SmallVector<StringRef> types;
  for (StringRef rest : llvm::drop_begin(llvm::split(op, '%'))) {
    Definition &operand = values[rest.take_while(llvm::isAlnum)];
    operand.isRead = true;
    types.push_back(operand.type);
  }
  std::string text = op.starts_with("tosa.") ? "" : "armedge.";
  for (char letter : op)
    text += letter == '['   ? "array<i64: "
            : letter == ']' ? ">"
                            : std::string(1, letter);
  if (types.empty())
    return text + " :";
  return llvm::formatv("{0} : ({1}) ->", text, llvm::join(types, ", "));
}

Error GraphExpander::addLine(StringRef line) {
  auto [name, rest] = line.drop_front().split(" = ");
  auto [op, sizes] = rest.rsplit(" : ");
  std::string type =
      llvm::formatv("tensor<{0}{1}>", sizes, sizes.contains('i') ? "" : "xf32");
  auto tensor = dyn_cast_or_null<RankedTensorType>(parseType(type, context));
  if (!tensor)
    return makeError("the line '{0}' does not end in a type", line);

  if (op.consume_front("input")) {
    Input &input = inputs.emplace_back(name.str(), tensor, 1);
    if (!op.empty() && op.trim().getAsInteger(10, input.largest))
      return makeError("the line '{0}' gives no whole number", line);
  } else {
    std::string text = op.ends_with("weight")
                           ? spellWeight(name, tensor, op == "sparse_weight")
                           : spellOp(op);
    body += llvm::formatv("%{0} = {1} {2} loc(\"{0}\")\n", name, text, type);
  }
  values[name].type = type;
  return Error::success();
}

std::string GraphExpander::getFunction() const {
  std::vector<std::string> arguments, results, types;
  for (const Input &input : inputs)
    arguments.push_back(llvm::formatv(R"(%{0}: {1} {{armedge.name = "{0}"})",
                                      input.name, input.type));
  for (const auto &[name, definition] : values)
    if (!definition.isRead) {
      results.push_back("%" + name.str());
      types.push_back(definition.type);
    }
  return llvm::formatv("func.func @main({0}) -> ({1}) {{\n{2}return {3} : {1}}",
                       llvm::join(arguments, ", "), llvm::join(types, ", "),
                       body, llvm::join(results, ", "));
}

Error GraphExpander::saveSamples(StringRef path) {
  constexpr int64_t kSamples = 2;
  std::unique_ptr<NpzWriter> writer;
  auto names = llvm::map_to_vector(inputs, std::mem_fn(&Input::name));
  if (Error error = NpzWriter::create(path, names, kSamples).moveInto(writer))
    return error;
  for (int64_t row = 0; row < kSamples; ++row) {
    SmallVector<HostTensor> sample;
    for (const Input &input : inputs) {
      DType dtype = getStorageDType(input.type);
      ArrayRef<int64_t> shape = cast<ShapedType>(input.type).getShape();
      sample.push_back(isFloat(dtype)
                           ? drawReals(shape, float(input.largest))
                           : seeded.draw(dtype, shape, 0, input.largest));
    }
    if (Error error = writer->append(sample))
      return error;
  }
  return writer->finish();
}

LogicalResult buildCaseModel(StringRef graph, LoadedModel &model,
                             StringRef samplesPath, Messages &messages) {
  MLIRContext *context = model.context.get();
  ScopedDiagnosticHandler handler = collectDiagnostics(context, messages);
  GraphExpander expander(context);
  for (StringRef line : llvm::split(graph.trim(), '\n'))
    if (failed(messages.check(expander.addLine(line.trim()))))
      return failure();
  model.module = parseSourceString<ModuleOp>(expander.getFunction(), context);
  if (!model.module)
    return failure();
  return messages.check(expander.saveSamples(samplesPath));
}

} // namespace mlir::armedge
