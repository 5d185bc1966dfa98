#include "Onnx/Model.h"
#include "Boundary/Inputs.h"
#include "Core/Main.h"
#include "Layers/RecoverLayers.h"
#include "Onnx/Scope.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Partition/PortMarks.h"
#include "armedge/Pass/ReportingPass.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge::from_onnx {

/// The opsets whose operators the table describes.
static constexpr int64_t kFirstOpset = 11, kLastOpset = 29;

/// The format has no magic number. A model starts with its version, field 1,
/// and then another of its first few fields.
bool isOnnxFile(llvm::MemoryBufferRef file) {
  StringRef bytes = file.getBuffer();
  return bytes.size() > 2 && bytes[0] == 0x08 && bytes[1] > 0 &&
         bytes[1] < 32 &&
         StringRef("\x12\x1a\x22\x28\x32\x3a\x42").contains(bytes[2]);
}

static Error checkOpset(std::optional<int64_t> opset) {
  if (!opset)
    return makeDamageError("it names no version of the standard operators");
  if (*opset >= kFirstOpset && *opset <= kLastOpset)
    return Error::success();
  return makeError("it has opset {0}, but armedge reads {1} to {2}; export it "
                   "with one of those, or convert it with "
                   "onnx.version_converter.convert_version(model, {3})",
                   *opset, kFirstOpset, kLastOpset,
                   *opset < kFirstOpset ? 13 : kLastOpset);
}

/// Where the file does not tell an input's rank, `--input-shape` must.
static Expected<size_t> findRank(StringRef name, const ImportOptions &options) {
  for (StringRef request : options.inputShapes)
    if (auto [input, sizes] = request.rsplit('='); input == name)
      return sizes.count('x') + 1;
  return makeError("its input '{0}' has no shape; give one with --input-shape "
                   "{0}=1x3x224x224",
                   name);
}

static Expected<DeclaredInput> declareInput(const onnx::ValueInfoProto &info,
                                            const ImportOptions &options) {
  const onnx::TypeProto::Tensor &type = info.type().tensor_type();
  DeclaredInput input{toText(info.name())};
  std::optional<DType> dtype = getDType(type.elem_type());
  if (!dtype)
    return makeError("its input '{0}' is not a dense tensor of floats, bools, "
                     "uint8 or signed integers; export it with such a tensor",
                     input.name);
  input.dtype = *dtype;
  for (const onnx::TensorShapeProto::Dimension &axis : type.shape().dim()) {
    input.shape.push_back(axis.has_dim_value() ? axis.dim_value() : -1);
    input.symbols.push_back(axis.dim_param());
  }
  if (!type.has_shape()) {
    Expected<size_t> rank = findRank(input.name, options);
    if (!rank)
      return rank.takeError();
    input.shape.assign(*rank, -1);
  }
  return input;
}

static bool hasNode(const onnx::GraphProto &graph, StringRef type) {
  return llvm::any_of(graph.node(), [&](const onnx::NodeProto &node) {
    return node.op_type() == type;
  });
}

/// Whether `input` holds codes that are only dequantized, all alike.
static bool isOnlyDequantized(const onnx::GraphProto &graph, StringRef input) {
  const onnx::NodeProto *first = nullptr;
  for (const onnx::NodeProto &node : graph.node()) {
    if (!llvm::is_contained(listReads(node), input))
      continue;
    first = first ? first : &node;
    if (node.op_type() != "DequantizeLinear" || node.input_size() != 3 ||
        node.input(0) != input || node.input(2).empty() ||
        !llvm::equal(node.input(), first->input()))
      return false;
  }
  return first;
}

namespace {
struct Output {
  /// What the graph calls it, and what the compiled model will.
  StringRef tensor;
  std::string name;
};

/// Builds `main` around the graph.
class ModelImporter {
public:
  ModelImporter(const onnx::ModelProto &proto, const ImportOptions &options,
                ModelState &model, func::FuncOp main)
      : graph(proto.graph()), options(options), model(model), main(main),
        builder(OpBuilder::atBlockEnd(&main.front())), scope(model, builder),
        isQuantized(hasNode(graph, "QuantizeLinear") &&
                    hasNode(graph, "DequantizeLinear")) {}

  Error run();

private:
  Error addOutput(StringRef name);
  Error chooseOutputs();
  Error addInputs(const llvm::StringSet<> &usedNames);
  Error addResults(ArrayRef<Item> items);
  DictionaryAttr markName(StringRef name) {
    return builder.getDictionaryAttr(
        builder.getNamedAttr(kNameMark, builder.getStringAttr(name)));
  }

  const onnx::GraphProto &graph;
  const ImportOptions &options;
  ModelState &model;
  func::FuncOp main;
  OpBuilder builder;
  Scope scope;
  /// Codes at the ends of such a model stand for real numbers. Those of any
  /// other are plain integers.
  bool isQuantized;
  DenseSet<Value> codeInputs;
  SmallVector<Output> outputs;
  SmallVector<DictionaryAttr> argumentMarks, resultMarks;
};
} // namespace

/// In a file with scales, a tensor has one only behind the nodes that quantize
/// and dequantize it.
static StringRef followScales(const onnx::GraphProto &graph, StringRef tensor) {
  auto findResult = [&](StringRef type, StringRef input) -> StringRef {
    for (const onnx::NodeProto &node : graph.node())
      if (node.op_type() == type && node.input_size() > 0 &&
          node.output_size() > 0 && node.input(0) == input)
        return node.output(0);
    return "";
  };
  StringRef codes = findResult("QuantizeLinear", tensor);
  StringRef reals = codes.empty() ? "" : findResult("DequantizeLinear", codes);
  return reals.empty() ? tensor : reals;
}

/// `name` is that of a tensor, or else of a node.
Error ModelImporter::addOutput(StringRef name) {
  std::vector<std::string> known;
  const onnx::NodeProto *named = nullptr;
  for (const onnx::NodeProto &node : graph.node()) {
    for (const std::string &tensor : node.output()) {
      if (!tensor.empty() && known.emplace_back(toText(tensor)) == name) {
        outputs.push_back({followScales(graph, tensor), name.str()});
        return Error::success();
      }
    }
    if (known.emplace_back(getNodeName(node)) == name && !named)
      named = &node;
  }
  if (int position = 0;
      !named && name.starts_with("output_") &&
      !name.drop_front(strlen("output_")).getAsInteger(10, position) &&
      position >= 0 && position < graph.output_size()) {
    StringRef tensor = graph.output(position).name();
    outputs.push_back({tensor, toText(tensor)});
    return Error::success();
  }
  if (!named)
    return makeError("it has no node or tensor '{0}'{1}; correct --outputs or "
                     "--state",
                     name, suggestName(name, known));
  for (const std::string &tensor : named->output())
    if (!tensor.empty())
      outputs.push_back({followScales(graph, tensor), named->output_size() == 1
                                                          ? name.str()
                                                          : toText(tensor)});
  return Error::success();
}

Error ModelImporter::chooseOutputs() {
  for (StringRef name : options.outputs)
    if (Error error = addOutput(name))
      return error;
  if (options.outputs.empty())
    for (const onnx::ValueInfoProto &output : graph.output())
      outputs.push_back({output.name(), toText(output.name())});
  if (outputs.empty())
    return makeDamageError("it has no output");
  return Error::success();
}

Error ModelImporter::addInputs(const llvm::StringSet<> &usedNames) {
  // Older files list their weights among the inputs.
  llvm::StringSet<> taken, holdingCodes;
  for (const onnx::TensorProto &tensor : graph.initializer())
    taken.insert(tensor.name());
  SmallVector<DeclaredInput, 2> inputs;
  SmallVector<StringRef> tensors;
  for (const onnx::ValueInfoProto &info : graph.input()) {
    if (!taken.insert(info.name()).second)
      continue;
    if (Error error =
            declareInput(info, options).moveInto(inputs.emplace_back()))
      return error;
    inputs.back().isRead =
        options.outputs.empty() || usedNames.contains(info.name());
    if (isQuantized && getByteWidth(inputs.back().dtype) <= 2 &&
        isOnlyDequantized(graph, info.name())) {
      inputs.back().dtype = DType::F32;
      holdingCodes.insert(info.name());
    }
    tensors.push_back(info.name());
  }
  if (Error error = resolveInputs(inputs, options))
    return error;

  MLIRContext *context = builder.getContext();
  for (auto [tensor, input] : llvm::zip_equal(tensors, inputs)) {
    if (Error error = checkShape(input.name, input.shape))
      return error;
    if (input.value) {
      Item item(input.value);
      item.constant->name = input.name;
      scope.bind(tensor, item);
      continue;
    }
    auto type = RankedTensorType::get(input.shape,
                                      getElementType(input.dtype, context));
    scope.bind(tensor,
               Item(main.front().addArgument(
                   type, Layer{.node = input.name}.toLocation(context))));
    argumentMarks.push_back(markName(input.name));
    if (holdingCodes.contains(tensor))
      codeInputs.insert(main.getArguments().back());
  }
  return Error::success();
}

Error ModelImporter::addResults(ArrayRef<Item> items) {
  SmallVector<Value> values;
  llvm::StringSet<> taken;
  for (auto [output, item] : llvm::zip_equal(outputs, items)) {
    if (item.sequence || !item)
      return makeError("its output '{0}' is not a tensor; end the model at "
                       "tensors with --outputs",
                       output.name);
    Value value = materialize(item, main.front());
    if (!isQuantized && hasPlainCodes(value)) {
      NodeBuilder node(builder, value.getLoc());
      value = toIntegers(node, value);
    }
    values.push_back(value);
    resultMarks.push_back(
        markName(claimUnique(output.name, resultMarks.size(), taken)));
  }
  func::ReturnOp::create(builder, main.getLoc(), values);
  return Error::success();
}

Error ModelImporter::run() {
  if (Error error = chooseOutputs())
    return error;
  auto tensors = llvm::map_to_vector(
      outputs, [](Output &output) { return output.tensor; });
  Expected<Schedule> schedule = scheduleNodes(graph.node(), tensors);
  if (Error error =
          schedule ? addInputs(schedule->usedNames) : schedule.takeError())
    return error;
  Expected<Items> results = scope.importGraph(graph, tensors);
  if (!results)
    return results.takeError();
  if (size_t count = model.refusals.size())
    return makeError("{0} {1} cannot be compiled:\n  {2}\n  remedy: end the "
                     "model before them with --outputs, or export it with "
                     "supported operators",
                     count, count == 1 ? "operator" : "operators",
                     llvm::join(model.refusals, "\n  "));
  if (Error error = addResults(*results))
    return error;
  updateSignature(main);
  main.setAllArgAttrs(argumentMarks);
  main.setAllResultAttrs(resultMarks);
  for (BlockArgument input : main.getArguments())
    if (codeInputs.contains(input) && !input.use_empty())
      if (auto codes = dyn_cast<QuantizeOp>(*input.user_begin()))
        main.setArgAttr(input.getArgNumber(), kGivenTypeMark,
                        TypeAttr::get(getElementTypeOrSelf(codes.getType())));
  recoverLayers(main);
  eraseDeadOps(main);
  return Error::success();
}

ReadResult readOnnx(llvm::MemoryBufferRef file, MLIRContext *context,
                    const ImportOptions &options) {
  if (file.getBufferSize() > INT32_MAX)
    return makeError("it is larger than the 2 GiB that an ONNX file can be; "
                     "save it with external data");
  onnx::ModelProto proto;
  if (!proto.ParseFromArray(file.getBufferStart(), file.getBufferSize()))
    return makeDamageError("it is an ONNX file that is cut short or damaged");
  std::optional<int64_t> opset = findOpset(proto.opset_import());
  if (Error error = checkOpset(opset))
    return error;

  DialectRegistry registry;
  registerEvaluationModels(registry);
  context->appendDialectRegistry(registry);
  auto [module, main] = makeEmptyModel(context);
  ModelState model{file.getBufferIdentifier(), *main.addEntryBlock(), *opset};
  for (const onnx::FunctionProto &function : proto.functions()) {
    std::string name = getOperatorName(function.domain(), function.name());
    if (!model.functions.try_emplace(name, &function).second)
      return makeError("its function '{0}' has overloads; inline them with "
                       "onnx.inliner.inline_local_functions(model)",
                       name);
  }
  if (Error error = ModelImporter(proto, options, model, main).run())
    return error;
  if (failed(verify(*module)))
    return OwningOpRef<ModuleOp>();
  return std::move(module);
}

} // namespace mlir::armedge::from_onnx
