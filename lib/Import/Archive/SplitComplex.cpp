#include "Archive/SplitComplex.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge::pt2 {

/// No name of an exported graph has a dot.
static constexpr StringLiteral kRealSuffix = ".real", kImagSuffix = ".imag";

/// The operators that are linear in their data, with real coefficients.
static constexpr StringLiteral kPartwiseOperators =
    "_assert_tensor_metadata _to_copy _unsafe_index _unsafe_view alias "
    "as_strided atleast_1d atleast_2d atleast_3d broadcast_to cat chunk clone "
    "concat concatenate constant_pad_nd contiguous copy cumsum detach diagonal "
    "empty empty_like expand expand_as fft_fftshift fft_ifftshift fill flatten "
    "flip full full_like gather hstack index index_put index_select lift_fresh "
    "masked_fill mean moveaxis movedim mT narrow neg negative new_empty "
    "new_full new_ones new_zeros numpy_T ones ones_like pad permute ravel "
    "reflection_pad1d reflection_pad2d repeat repeat_interleave "
    "replication_pad1d replication_pad2d reshape reshape_as resolve_conj "
    "resolve_neg roll scalar_tensor select select_scatter slice slice_scatter "
    "split split_with_sizes squeeze stack sum swapaxes swapdims sym_numel "
    "sym_size t tensor_split tile to transpose type_as unbind unflatten unfold "
    "unsqueeze view view_as vstack where zero zeros zeros_like";

static std::optional<ScalarType> getPartType(ScalarType type) {
  switch (type) {
  case ScalarType::Complex32:
    return ScalarType::Float16;
  case ScalarType::Complex64:
    return ScalarType::Float32;
  case ScalarType::Complex128:
    return ScalarType::Float64;
  default:
    return std::nullopt;
  }
}

namespace {
class ComplexSplitter {
public:
  explicit ComplexSplitter(Graph &graph) : graph(graph) {}

  bool isComplex(const Argument &argument) const {
    const TensorMeta *meta = graph.findMeta(argument);
    return meta ? getPartType(meta->scalarType).has_value()
                : argument.kind == Argument::Kind::Complex;
  }

  void splitNodes() {
    for (Node &node : std::exchange(graph.nodes, {}))
      split(std::move(node));
  }

  /// The two parts of a complex argument, or else the argument alone.
  SmallVector<Argument, 2> getParts(const Argument &whole) {
    if (!isComplex(whole))
      return {whole};
    if (whole.kind == Argument::Kind::Tensor)
      return {whole, makeSibling(whole, kImagSuffix)};
    return {makeNumber(whole, whole.real), makeNumber(whole, whole.imaginary)};
  }

private:
  static Argument makeNumber(const Argument &place, double value) {
    return {.kind = Argument::Kind::Float, .name = place.name, .real = value};
  }

  /// Another tensor of the same type.
  Argument makeSibling(Argument tensor, StringRef suffix) {
    const TensorMeta *meta = graph.findMeta(tensor);
    tensor.text += suffix;
    if (meta)
      graph.tensors.try_emplace(tensor.text, *meta);
    return tensor;
  }

  bool holdsComplex(ArrayRef<Argument> arguments) const {
    return llvm::any_of(flatten(arguments),
                        [&](const Argument *leaf) { return isComplex(*leaf); });
  }

  /// Calls `change` on `argument`, or on everything in it if it is a list.
  static void changeLeaves(Argument &argument,
                           function_ref<void(Argument &)> change) {
    if (argument.kind != Argument::Kind::List)
      return change(argument);
    for (Argument &item : argument.items)
      changeLeaves(item, change);
  }

  void pairUp(MutableArrayRef<Argument> arguments) {
    for (Argument &argument : arguments)
      changeLeaves(argument, [&](Argument &leaf) {
        if (!isComplex(leaf))
          return;
        SmallVector<Argument, 2> parts = getParts(leaf);
        leaf = {.kind = Argument::Kind::List,
                .name = leaf.name,
                .items = {parts.begin(), parts.end()}};
      });
  }

  /// Adds a node that belongs to the layer of `origin`.
  void addNode(Node origin, StringRef target, std::vector<Argument> inputs,
               const Argument &output) {
    origin.target = target;
    origin.inputs = std::move(inputs);
    origin.outputs = {output};
    origin.isComplex = false;
    graph.nodes.push_back(std::move(origin));
  }

  /// What stands for `data` in the node for the imaginary parts.
  Argument getImaginaryPart(const Argument &data, StringRef name,
                            const Node &node) {
    if (isComplex(data))
      return getParts(data).back();
    if (llvm::is_contained({"condition", "index", "indices", "mask", "repeats"},
                           name))
      return data;
    if (data.kind == Argument::Kind::Tensor) {
      Argument zeros = makeSibling(data, ".zeros");
      addNode(node, "aten.zeros_like.default", {data}, zeros);
      return zeros;
    }
    bool isData =
        data.kind != Argument::Kind::None &&
        llvm::is_contained({"fill_value", "other", "s", "self", "value"}, name);
    return isData ? makeNumber(data, 0) : data;
  }

  void repeatForParts(Node node) {
    Node second = node;
    for (Argument &input : node.inputs)
      changeLeaves(input, [&](Argument &leaf) { leaf = getParts(leaf)[0]; });
    graph.nodes.push_back(node);
    if (!holdsComplex(node.outputs))
      return;
    for (Argument &input : second.inputs)
      changeLeaves(input, [&, name = input.name](Argument &leaf) {
        leaf = getImaginaryPart(leaf, name, node);
      });
    for (Argument &output : second.outputs)
      changeLeaves(output,
                   [&](Argument &leaf) { leaf = getParts(leaf).back(); });
    if (size_t at = second.target.find("ones"); at != std::string::npos)
      second.target.replace(at, strlen("ones"), "zeros");
    graph.nodes.push_back(std::move(second));
  }

  /// Both parts of the result need both of the operand, so they are computed
  /// first and then written one by one.
  void computeThenWrite(Node node, const Argument &destination) {
    Argument result = node.outputs.front();
    Argument computed = node.outputs.front() = makeSibling(result, ".new");
    llvm::erase_if(node.inputs,
                   [](const Argument &input) { return input.name == "out"; });
    addComplexNode(node);
    for (auto [to, from, name] : llvm::zip(
             getParts(destination), getParts(computed), getParts(result))) {
      to.name = "self";
      addNode(node, "aten.copy_.default", {to, from}, name);
    }
  }

  void addComplexNode(Node node) {
    pairUp(node.inputs);
    pairUp(node.outputs);
    node.isComplex = true;
    graph.nodes.push_back(std::move(node));
  }

  static void splitInnerGraph(Argument &argument) {
    if (!argument.graph)
      return;
    auto inner = std::make_shared<Graph>(*argument.graph);
    ComplexSplitter splitter(*inner);
    splitter.splitNodes();
    splitter.pairUp(inner->outputs);
    for (const Argument &input : std::exchange(inner->inputs, {}))
      llvm::append_range(inner->inputs, splitter.getParts(input));
    argument.graph = std::move(inner);
  }

  /// A complex number is true if either part is.
  bool givesBools(const Node &node) const {
    return llvm::any_of(flatten(node.outputs), [&](const Argument *output) {
      const TensorMeta *meta = graph.findMeta(*output);
      return meta && meta->scalarType == ScalarType::Bool;
    });
  }

  void split(Node node) {
    for (Argument &input : node.inputs)
      changeLeaves(input, splitInnerGraph);
    if (!holdsComplex(node.inputs) && !holdsComplex(node.outputs))
      return graph.nodes.push_back(std::move(node));

    StringRef name = node.target;
    name = name.consume_front("aten.") ? name.split('.').first : "";
    bool isInPlace = name.consume_back("_");
    if (name != "_to_copy")
      name.consume_back("_copy");
    if (llvm::is_contained(llvm::split(kPartwiseOperators, ' '), name) &&
        !givesBools(node))
      return repeatForParts(std::move(node));
    if (node.inputs.empty() || node.outputs.size() != 1)
      return addComplexNode(std::move(node));
    if (name == "real" || name == "imag") {
      SmallVector<Argument, 2> parts = getParts(node.inputs.front());
      node.inputs.front() = name == "real" ? parts.front() : parts.back();
      return graph.nodes.push_back(std::move(node));
    }
    Argument destination = isInPlace ? node.inputs.front() : node.inputs.back();
    if (isInPlace || destination.name == "out")
      return computeThenWrite(std::move(node), destination);
    addComplexNode(std::move(node));
  }

  Graph &graph;
};
} // namespace

/// The parts of a stored tensor are two views of its file.
static void splitComplexPayload(StringRef name,
                                llvm::StringMap<Payload> &payloads) {
  auto found = payloads.find(name);
  if (found == payloads.end())
    return;
  Payload part = found->second;
  TensorMeta &meta = part.meta;
  meta.scalarType = getPartType(meta.scalarType).value_or(meta.scalarType);
  // What lies outside any file still does.
  auto twice = [](int64_t count) {
    return 2 * std::clamp<int64_t>(count, -1, INT64_MAX / 4);
  };
  llvm::transform(meta.strides, meta.strides.begin(), twice);
  meta.offset = twice(meta.offset);
  payloads.try_emplace((name + kRealSuffix).str(), part);
  ++meta.offset;
  part.isImaginary = true;
  payloads.try_emplace((name + kImagSuffix).str(), part);
}

static Error splitComplexPorts(ComplexSplitter &splitter,
                               std::vector<Argument> &arguments,
                               std::vector<Port> &ports, StringRef side,
                               llvm::StringMap<Payload> &payloads) {
  std::vector<Argument> oldArguments = std::exchange(arguments, {});
  std::vector<Port> oldPorts = std::exchange(ports, {});
  for (auto [argument, port] : llvm::zip_equal(oldArguments, oldPorts)) {
    llvm::append_range(arguments, splitter.getParts(argument));
    if (!splitter.isComplex(argument)) {
      ports.push_back(port);
      continue;
    }
    if (port.kind == Port::Kind::User && argument.isReference())
      return makeError("its {0} '{1}' is complex; pass it as floats, with "
                       "torch.view_as_real and torch.view_as_complex",
                       side, argument.text);
    splitComplexPayload(port.target, payloads);
    for (StringRef suffix : {kRealSuffix, kImagSuffix})
      ports.emplace_back(port).target += suffix;
  }
  return Error::success();
}

Error splitComplexTensors(Program &program,
                          llvm::StringMap<Payload> &payloads) {
  Graph &graph = program.graph;
  ComplexSplitter splitter(graph);
  if (Error error = splitComplexPorts(splitter, graph.inputs, program.inputs,
                                      "input", payloads))
    return error;
  splitter.splitNodes();
  return splitComplexPorts(splitter, graph.outputs, program.outputs, "output",
                           payloads);
}

} // namespace mlir::armedge::pt2
