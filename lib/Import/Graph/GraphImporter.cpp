#include "Graph/GraphImporter.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Support/Limits.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace mlir::armedge {

using pt2::Argument;

InFlightDiagnostic ImportState::emitError() const {
  return mlir::emitError(UnknownLoc::get(context))
         << "cannot import '" << path << "': ";
}

InFlightDiagnostic ImportState::emitDamaged(const Twine &what) const {
  return emitError() << what << "; save the model again with torch.export.save";
}

GraphImporter::GraphImporter(ImportState &state, const pt2::Graph &graph,
                             OpBuilder &builder)
    : state(state), graph(graph), builder(builder) {
  auto noteUses = [&](ArrayRef<Argument> arguments) {
    for (const Argument *argument : pt2::flatten(arguments))
      if (argument->isReference())
        usedNames.insert(argument->text);
  };
  noteUses(graph.outputs);
  for (const pt2::Node &node : graph.nodes)
    noteUses(node.inputs);
}

void GraphImporter::bind(const Argument &value, const Binding &binding) {
  if (value.isReference())
    bindings.insert_or_assign(value.text, binding);
}

Binding *GraphImporter::findBinding(const Argument &argument) {
  auto found = bindings.find(argument.text);
  return argument.isReference() && found != bindings.end() ? &found->second
                                                           : nullptr;
}

FailureOr<Binding> GraphImporter::resolve(const Argument &argument,
                                          Location location) {
  if (argument.isNumber()) {
    GraphBuilder literals(builder, location);
    return Binding(makeLiteral(literals, argument));
  }
  Binding *binding = findBinding(argument);
  if (!binding)
    return state.emitDamaged("its graph never defines '" + argument.text + "'");
  if (failed(binding->refresh(builder)))
    return state.emitError()
           << Layer::of(location).describe() << " reads '" << argument.text
           << "', a view that armedge cannot follow, after its tensor was "
              "written in place; clone() the view, or avoid the write";
  return *binding;
}

LogicalResult GraphImporter::importNodes() {
  for (const pt2::Node &node : graph.nodes) {
    Block &block = *builder.getInsertionBlock();
    Operation *last = block.empty() ? nullptr : &block.back();
    if (failed(importNode(node)))
      return failure();
    for (Operation &op :
         llvm::make_range(last ? std::next(last->getIterator()) : block.begin(),
                          block.end())) {
      ++state.numOps;
      if (auto table = dyn_cast<PointwiseOp>(op))
        state.numOps += std::ssize(table.getBody().front().getOperations());
    }
    if (state.numOps > kMaxImportedOps)
      return state.emitError() << "it exceeds the limit of " << kMaxImportedOps
                               << " ops; export a smaller model";
  }
  return success();
}

/// Reads "key,path,type". The first two may hold a slice, with its commas.
static ModuleFrame parseModuleFrame(StringRef text) {
  auto [keyAndPath, type] = text.rsplit(',');
  int depth = 0;
  size_t comma = keyAndPath.find_if([&](char letter) {
    depth += (letter == '(') - (letter == ')');
    return letter == ',' && depth == 0;
  });
  return {comma == StringRef::npos ? "" : keyAndPath.substr(comma + 1), type};
}

/// Takes the innermost frame outside PyTorch, or else the innermost of all.
static void findSourceLine(StringRef stackTrace, Layer &layer) {
  bool foundUserCode = false;
  for (StringRef text : llvm::split(stackTrace, '\n')) {
    text = text.ltrim();
    if (!text.consume_front("File \""))
      continue;
    auto [path, rest] = text.split("\", line ");
    bool isUserCode =
        !path.contains("/torch/") && !path.contains("\\torch\\") &&
        !path.starts_with("torch/") && !path.starts_with("<eval_with_key>");
    unsigned line;
    if (rest.consumeInteger(10, line) || (foundUserCode && !isUserCode))
      continue;
    foundUserCode = isUserCode;
    // This style splits at both kinds of slash.
    layer.file =
        llvm::sys::path::filename(path, llvm::sys::path::Style::windows);
    layer.line = line;
  }
}

/// Where in the user's model a node was traced.
static Location getNodeLocation(const pt2::Node &node, MLIRContext *context) {
  Layer layer{.node = node.name, .target = node.target};
  for (StringRef frame : llvm::split(node.moduleStack, ';'))
    if (!frame.empty())
      layer.modules.push_back(parseModuleFrame(frame));
  findSourceLine(node.stackTrace, layer);
  return layer.toLocation(context);
}

/// Core ATen checks the status of each factorization, which here is computed on
/// import or refused.
static bool checksFactorization(const pt2::Node &node) {
  return node.target == "higher_order.with_effects" && node.inputs.size() > 1 &&
         node.inputs[1].text == "torch.ops.aten._linalg_check_errors.default";
}

LogicalResult GraphImporter::importNode(const pt2::Node &node) {
  if (checksFactorization(node))
    return success();
  Location location = getNodeLocation(node, state.context);
  for (const Argument *input : pt2::flatten(node.inputs))
    if (input->isReference() && failed(resolve(*input, location)))
      return failure();

  StringRef target = node.target;
  if (target.consume_front("higher_order.")) {
    if (target == "wrap_with_set_grad_enabled" ||
        target == "wrap_with_autocast")
      return importWrapper(node, location);
    if (target == "cond" || target == "while_loop")
      return importControlFlow(node, location);
  }

  std::string refusal;
  Operator op = OperatorTable::get().find(node.target);
  if (node.isComplex) {
    if (op.build)
      refusal = "it does not take complex numbers; apply it to their parts";
    op = OperatorTable::getForComplex().find(node.target);
    // The nodes that follow write its result.
    op.isInPlace = false;
  }
  if (op.build) {
    Results results = buildCall(node, op, location, refusal);
    if (refusal.empty())
      return bindResults(node, op, location, results);
  }
  buildOpaque(node, location, refusal);
  return success();
}

Results GraphImporter::buildCall(const pt2::Node &node, Operator &op,
                                 Location location, std::string &refusal) {
  OpBuilder drafter(state.context);
  auto lookUp = [&](StringRef name) { return bindings.at(name).getValue(); };
  Call call(drafter, location, graph, node, lookUp, usedNames);
  Results results;
  refusal = buildOrRefuse(
      builder, call,
      [&] {
        results = op.build(call);
        call.requireArgumentsRead();
      },
      [&] { checkResults(call, node, results); });
  if (!refusal.empty())
    return {};

  op.isView &= !call.isCopy();
  state.frozenTensors.insert_range(call.getFrozenTensors());
  return results;
}

static bool fitsRecord(Type built, Type recorded) {
  if (isQuantizedTensor(built))
    built = cast<ShapedType>(built).clone(
        getElementType(getStorageDType(built), built.getContext()));
  return getElementTypeOrSelf(built) == getElementTypeOrSelf(recorded) &&
         succeeded(verifyCompatibleShape(built, recorded));
}

/// PyTorch's algebra of sizes proves more of them static than inference does.
static void adoptStaticSizes(Value result, Type recorded) {
  Operation *op = result.getDefiningOp();
  if (hasStaticShape(result) || !result.use_empty() ||
      isa<ReshapeOp, ExpandOp, FullOp>(op))
    return;
  Shape shape(getShape(result));
  for (auto [size, known] :
       llvm::zip_equal(shape, cast<ShapedType>(recorded).getShape()))
    if (ShapedType::isDynamic(size))
      size = known;
  result.setType(cast<ShapedType>(result.getType()).clone(shape));
}

void GraphImporter::checkResults(Call &call, const pt2::Node &node,
                                 Results &results) {
  SmallVector<const Argument *> outputs = pt2::flatten(node.outputs);
  results.resize(outputs.size());
  for (auto [index, output, result] : llvm::enumerate(outputs, results)) {
    if (!result) {
      call.require(!isUsed(*output), "the model uses its result " +
                                         Twine(index) +
                                         ", which is not supported");
      continue;
    }
    Type recorded = getExportedType(graph, *output, state.context);
    bool fits = fitsRecord(result.getType(), recorded);
    // PyTorch 2.9 gives an LSTM's last state an axis too many, in any batch
    // but one of 1, and traces the state's readers with it.
    bool isLstmState = index > 0 && node.target == "aten.lstm.input";
    if (!fits && isLstmState && !isUsed(*output))
      result = nullptr;
    else if (!fits)
      call.refuse(llvm::formatv(
          "armedge would compute {0}, but the export records {1}{2}",
          result.getType(), recorded,
          isLstmState ? "; export with a batch of 1, or with a later PyTorch"
                      : ""));
    else if (result.getParentBlock() == call.builder.getInsertionBlock())
      adoptStaticSizes(result, recorded);
  }
}

/// The operand whose memory a result may share: the first one, or if that is a
/// list its item in the result's place.
static const Argument *getSource(const pt2::Node &node, size_t result) {
  for (const Argument &input : node.inputs) {
    if (input.isReference())
      return &input;
    if (result < input.items.size())
      return &input.items[result];
  }
  return nullptr;
}

LogicalResult GraphImporter::bindResults(const pt2::Node &node,
                                         const Operator &op, Location location,
                                         ArrayRef<Value> results) {
  auto out = llvm::find_if(
      node.inputs, [](const Argument &input) { return input.name == "out"; });
  auto findSource = [&](size_t index) {
    const Argument *source = getSource(node, index);
    return source ? findBinding(*source) : nullptr;
  };
  // A view in place, such as `squeeze_`, changes no element.
  Binding *written = out != node.inputs.end()     ? findBinding(*out)
                     : op.isInPlace && !op.isView ? findSource(0)
                                                  : nullptr;
  if (written && !results.empty() && results.front()) {
    GraphBuilder writer(builder, location);
    if (!fitsRecord(results.front().getType(), written->getValue().getType()) ||
        failed(written->write(writer, results.front())) ||
        failed(written->refresh(builder)))
      return state.emitError()
             << Layer::of(location).describe()
             << " writes in place through a view that armedge cannot follow; "
                "use the form of "
             << node.target << " that returns a new tensor";
    bind(*pt2::flatten(node.outputs).front(), *written);
    return success();
  }
  SmallVector<const Argument *> outputs = pt2::flatten(node.outputs);
  for (auto [index, output, result] : llvm::enumerate(outputs, results)) {
    Binding *source = op.isView ? findSource(index) : nullptr;
    if (result)
      bind(*output, source ? source->makeView(result) : Binding(result));
  }
  return success();
}

void GraphImporter::buildOpaque(const pt2::Node &node, Location location,
                                StringRef reason) {
  SmallVector<Value> operands;
  for (const Argument *input : pt2::flatten(node.inputs))
    if (Binding *binding = findBinding(*input))
      operands.push_back(binding->getValue());
  SmallVector<const Argument *> outputs = pt2::flatten(node.outputs);
  llvm::erase_if(outputs,
                 [](const Argument *output) { return !output->isReference(); });
  auto types = llvm::map_to_vector(outputs, [&](const Argument *output) {
    return getExportedType(graph, *output, state.context);
  });
  auto op = OpaqueOp::create(builder, location, types, node.target, operands,
                             reason.empty() ? nullptr
                                            : builder.getStringAttr(reason));
  for (auto [output, result] : llvm::zip_equal(outputs, op.getResults()))
    bind(*output, Binding(result));

  // ATen's names tell which operators write.
  auto [name, overload] = StringRef(node.target).rsplit('.');
  if (name.starts_with("aten.") && !name.ends_with("_") && !outputs.empty() &&
      !overload.contains("out") && !overload.contains("values"))
    state.pureOpaqueOps.insert(op);
}

} // namespace mlir::armedge
