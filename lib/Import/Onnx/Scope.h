// Turns the nodes of one ONNX graph into ops.

#ifndef ARMEDGE_IMPORT_ONNX_SCOPE_H
#define ARMEDGE_IMPORT_ONNX_SCOPE_H

#include "Onnx/Operators/Operators.h"
#include "Onnx/Schedule.h"
#include "llvm/ADT/SetVector.h"
#include <set>

namespace mlir::armedge::from_onnx {

/// What the graphs of one model have in common.
struct ModelState {
  StringRef path;
  Block &main;
  /// Of the standard operators.
  int64_t opset;
  /// By domain and name.
  llvm::StringMap<const onnx::FunctionProto *> functions;
  /// A line for each node that cannot be imported.
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      refusals;
  /// These count towards the limits.
  int64_t numOps = 0, numElements = 0;
};

/// "Conv", or outside the standard domain "com.microsoft.Gelu".
std::string getOperatorName(StringRef domain, StringRef type);

/// The version of the standard operators among `imports`.
std::optional<int64_t>
findOpset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>
              &imports);

using Items = SmallVector<Item>;

/// The names of a graph or of a function's body. An error is about the file as
/// a whole. A node that is only unsupported adds to the model's refusals, and
/// whatever depends on it is passed over.
class Scope {
public:
  /// Ops go to the insertion point of `builder`.
  Scope(ModelState &model, OpBuilder &builder)
      : model(model), builder(builder), opset(model.opset) {}

  void bind(StringRef name, const Item &item) { items[name] = item; }

  /// Imports what `outputs` need. The graph's inputs must be bound.
  Expected<Items> importGraph(const onnx::GraphProto &graph,
                              ArrayRef<StringRef> outputs);

private:
  /// A node, as its importer gets it.
  struct Call {
    const onnx::NodeProto &proto;
    Node::Operands operands;
    std::string name;
    Location location;
  };

  Expected<Items>
  importNodes(const google::protobuf::RepeatedPtrField<onnx::NodeProto> &nodes,
              ArrayRef<StringRef> outputs);
  Error importNode(const onnx::NodeProto &proto, const Schedule &schedule);
  Expected<Items> importCall(const Call &call);
  Expected<Item> lookUp(StringRef name);
  Expected<Item> loadConstant(const onnx::TensorProto &tensor, StringRef name);
  Expected<Item> loadConstant(const Call &call, StringRef attribute);
  /// Builds a node, and folds the results that are constant.
  Expected<Items> build(const Call &call, const BuildFunction &function);
  Items refuse(const Call &call, const Twine &reason);
  Error count(int64_t numOps, int64_t numElements);

  // The nodes that hold graphs are in ControlFlow.cpp.
  Scope makeInner(OpBuilder &innerBuilder);
  Expected<Items> importBody(const Call &call, StringRef attribute,
                             ArrayRef<Item> inputs, OpBuilder &innerBuilder);
  Expected<Items> importIf(const Call &call);
  Expected<Items> importLoop(const Call &call);
  Expected<Items> importScan(const Call &call);
  Expected<Items> importFunction(const Call &call,
                                 const onnx::FunctionProto &function);
  /// Stacks each of `steps` along its axis, and appends that to `results`.
  Expected<Items> stackSteps(const Call &call, Items results,
                             ArrayRef<Items> steps, ArrayRef<int64_t> axes);

  ModelState &model;
  OpBuilder &builder;
  int64_t opset;
  int depth = 0;
  /// The graph around this one. A function has none.
  Scope *outer = nullptr;
  /// Within a function: the attributes of its call, and that node's name.
  const Attributes *callerAttributes = nullptr;
  std::string prefix;
  /// The optional inputs that a function's call left out.
  llvm::StringSet<> absentInputs;
  llvm::StringMap<Item> items;
  llvm::StringMap<const onnx::TensorProto *> initializers;
};

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_SCOPE_H
