// Builds the operators of one graph of a TFLite file, in their order.

#ifndef ARMEDGE_IMPORT_TFLITE_GRAPH_H
#define ARMEDGE_IMPORT_TFLITE_GRAPH_H

#include "Tflite/Node.h"
#include <map>

namespace mlir::armedge::tflite {

/// `what` is such as "tensor 'x' has too little data".
Error makeDamagedModelError(const Twine &what);

/// `name`, with a number behind it if `taken` has it. That then has the result.
std::string claimName(StringRef name, llvm::StringMap<int> &taken);

/// A tensor that keeps its value from one inference to the next.
struct Variable {
  std::string name;
  /// Null for zeros.
  HostTensor initial;
  /// Null unless it is read before it is written.
  BlockArgument old;
  Value current;
};

/// What the graphs of one file share.
struct ModelState {
  FlatTable model;
  /// It builds at the end of the function.
  OpBuilder builder;
  /// Whether the file has quantized activations. Otherwise its weights become
  /// floats, which the quantizer rounds as it sees fit.
  bool bringsScales = false;
  /// By their container and name, and by the position of their tensor.
  std::map<std::pair<StringRef, StringRef>, Variable> sharedVariables;
  std::map<int32_t, Variable> ownVariables;
  /// Those that have an `old` value, in the order of their arguments.
  std::vector<Variable *> readVariables;

  /// These count towards the limits.
  int64_t numOps = 0, numOperands = 0, numStoredElements = 0;
  DenseSet<Attribute> stored;
};

/// An operator's entry in the file. A negative operand is absent.
struct OperatorEntry {
  FlatTable table;
  std::string name;
  std::vector<int32_t> operands, results;
  bool isCustom = false;
  bool isNeeded = true;
};

class Graph {
public:
  Graph(ModelState &state, size_t index)
      : state(state), index(index),
        table(state.model.table(ModelSlot::Subgraphs, index)) {}

  /// Reads the list of operators, and names their results.
  Error open();
  /// Builds those that are needed. The graph's inputs must be bound.
  Error build();

  Tensor getTensor(int32_t tensor) const {
    return {state.model, table.table(SubGraphSlot::Tensors, tensor)};
  }
  /// The tensor's name, which no other result has. A layer has that of its
  /// first result.
  std::string getName(int32_t tensor) const;
  /// Null for a tensor that is not quantized.
  Expected<Type> getScaleType(int32_t tensor) const;

  /// Rounds `value` to the tensor's type, and makes it the tensor's.
  Error bind(int32_t tensor, Value value, Location location);
  /// Null if the tensor has an obstacle.
  Expected<Value> resolve(int32_t tensor);

  std::vector<OperatorEntry> operators;

private:
  Location locate(const OperatorEntry &op) const;
  Expected<Value> loadConstant(int32_t tensor);
  Error buildOperator(const OperatorEntry &op);
  Error buildNode(const OperatorEntry &op, Node &node);
  Error buildOpaque(const OperatorEntry &op, const Node &node,
                    StringRef reason);
  /// Counts the ops behind `last` towards the limits.
  Error account(Operation *last);

  // These are in Variables.cpp.
  static bool isVariableOperator(StringRef name);
  Error buildVariableOperator(const OperatorEntry &op);
  Error readVariable(Variable &variable, int32_t tensor);
  Error writeVariable(Variable &variable, Value value);

  ModelState &state;
  /// Any but the first graph runs only once, to initialize variables.
  size_t index;
  FlatTable table;
  /// The keys are wider than a position, so that none is reserved.
  DenseMap<int64_t, Value> values;
  DenseMap<int64_t, std::string> names;
  DenseMap<int64_t, Variable *> handles;
};

} // namespace mlir::armedge::tflite

#endif // ARMEDGE_IMPORT_TFLITE_GRAPH_H
