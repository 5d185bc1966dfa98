#include "Graph/WrittenInputs.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

llvm::StringSet<> findWrittenInputs(const pt2::Graph &graph) {
  llvm::StringMap<StringRef> inputOfView;
  for (const pt2::Argument &input : graph.inputs)
    if (input.isReference())
      inputOfView[input.text] = input.text;

  llvm::StringSet<> written;
  auto write = [&](const pt2::Argument *view) {
    if (view->isReference() && inputOfView.contains(view->text))
      written.insert(inputOfView.at(view->text));
  };
  for (const pt2::Node &node : graph.nodes) {
    SmallVector<const pt2::Argument *> operands = pt2::flatten(node.inputs);
    if (llvm::any_of(operands, [](const pt2::Argument *operand) {
          return operand->graph && !findWrittenInputs(*operand->graph).empty();
        }))
      llvm::for_each(operands, write);
    Operator op = OperatorTable::get().find(node.target);
    if (!op.build || operands.empty() || !operands.front()->isReference())
      continue;
    if (op.isInPlace && !op.isView)
      write(operands.front());
    if (StringRef input = inputOfView.lookup(operands.front()->text);
        op.isView && !input.empty())
      for (const pt2::Argument *result : pt2::flatten(node.outputs))
        inputOfView[result->text] = input;
  }
  return written;
}

} // namespace mlir::armedge
