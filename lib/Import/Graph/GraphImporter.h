// Turns the nodes of one exported graph into ops.

#ifndef ARMEDGE_IMPORT_GRAPH_GRAPHIMPORTER_H
#define ARMEDGE_IMPORT_GRAPH_GRAPHIMPORTER_H

#include "Core/Binding.h"
#include "Operators/Operators.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

/// What the graphs of one program have in common.
struct ImportState {
  /// Emits "cannot import 'model.pt2': ", for the caller to continue.
  InFlightDiagnostic emitError() const;
  InFlightDiagnostic emitDamaged(const Twine &what) const;

  StringRef path;
  MLIRContext *context;
  int64_t numOps = 0;
  /// Opaque ops that have no effect besides their results.
  DenseSet<Operation *> pureOpaqueOps;
  /// Stored tensors whose data some operator has taken as final.
  DenseSet<Value> frozenTensors;
};

class GraphImporter {
public:
  /// Ops go to the insertion point of `builder`.
  GraphImporter(ImportState &state, const pt2::Graph &graph,
                OpBuilder &builder);

  /// Whether a node or an output reads the value.
  bool isUsed(const pt2::Argument &value) const {
    return value.isReference() && usedNames.contains(value.text);
  }
  void bind(const pt2::Argument &value, const Binding &binding);

  /// The inputs that are used must be bound.
  LogicalResult importNodes();

  /// The up-to-date binding of a reference, or a literal for a number.
  FailureOr<Binding> resolve(const pt2::Argument &argument, Location location);

private:
  LogicalResult importNode(const pt2::Node &node);
  /// The results of a known operator. If it is refused, `refusal` says why and
  /// nothing has been built.
  Results buildCall(const pt2::Node &node, Operator &op, Location location,
                    std::string &refusal);
  void checkResults(Call &call, const pt2::Node &node, Results &results);
  void buildOpaque(const pt2::Node &node, Location location, StringRef reason);
  LogicalResult bindResults(const pt2::Node &node, const Operator &op,
                            Location location, ArrayRef<Value> results);
  Binding *findBinding(const pt2::Argument &argument);

  // The operators that hold graphs are in HigherOrder.cpp.
  LogicalResult importWrapper(const pt2::Node &node, Location location);
  LogicalResult importControlFlow(const pt2::Node &node, Location location);
  /// Imports `inner` at the insertion point, and returns its outputs.
  FailureOr<SmallVector<Binding>> importInner(const pt2::Graph &inner,
                                              ArrayRef<Binding> inputs,
                                              Location location);
  LogicalResult importRegion(const pt2::Graph &inner, Region &region,
                             TypeRange arguments, Location location);

  ImportState &state;
  const pt2::Graph &graph;
  OpBuilder &builder;
  llvm::StringMap<Binding> bindings;
  llvm::StringSet<> usedNames;
};

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_GRAPH_GRAPHIMPORTER_H
