#include "Onnx/Schedule.h"
#include <queue>

namespace mlir::armedge::from_onnx {

std::string getNodeName(const onnx::NodeProto &node) {
  if (!node.name().empty())
    return toText(node.name());
  for (const std::string &output : node.output())
    if (!output.empty())
      return toText(output);
  return toText(node.op_type());
}

SmallVector<StringRef> listReads(const onnx::NodeProto &node) {
  SmallVector<StringRef> reads(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    const onnx::GraphProto &graph = attribute.g();
    llvm::StringSet<> own;
    SmallVector<StringRef> inner;
    for (const onnx::ValueInfoProto &input : graph.input())
      own.insert(input.name());
    for (const onnx::TensorProto &tensor : graph.initializer())
      own.insert(tensor.name());
    for (const onnx::ValueInfoProto &output : graph.output())
      inner.push_back(output.name());
    for (const onnx::NodeProto &innerNode : graph.node()) {
      own.insert_range(innerNode.output());
      inner.append(listReads(innerNode));
    }
    llvm::copy_if(inner, std::back_inserter(reads),
                  [&](StringRef name) { return !own.contains(name); });
  }
  llvm::erase(reads, "");
  return reads;
}

Expected<Schedule>
scheduleNodes(const google::protobuf::RepeatedPtrField<onnx::NodeProto> &nodes,
              ArrayRef<StringRef> outputs) {
  llvm::StringMap<int> producers;
  for (int index : llvm::seq(nodes.size()))
    for (const std::string &output : nodes[index].output())
      if (!output.empty() && !producers.try_emplace(output, index).second)
        return makeDamageError("two nodes write '" + output + "'");

  Schedule schedule;
  std::vector<bool> isLive(nodes.size());
  std::vector<int> numAwaited(nodes.size()), pending;
  std::vector<SmallVector<int, 2>> readers(nodes.size());
  // Returns the node that writes `name`, or -1.
  auto use = [&](StringRef name) {
    schedule.usedNames.insert(name);
    auto found = producers.find(name);
    if (found == producers.end())
      return -1;
    if (!isLive[found->second])
      pending.push_back(found->second);
    isLive[found->second] = true;
    return found->second;
  };
  llvm::for_each(outputs, use);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  while (!pending.empty()) {
    int index = pending.back();
    pending.pop_back();
    for (StringRef name : listReads(nodes[index])) {
      if (int producer = use(name); producer >= 0) {
        readers[producer].push_back(index);
        ++numAwaited[index];
      }
    }
    if (numAwaited[index] == 0)
      ready.push(index);
  }

  while (!ready.empty()) {
    int index = ready.top();
    ready.pop();
    schedule.nodes.push_back(&nodes[index]);
    for (int reader : readers[index])
      if (--numAwaited[reader] == 0)
        ready.push(reader);
  }
  for (auto [index, count] : llvm::enumerate(numAwaited))
    if (count > 0)
      return makeDamageError("node '" + getNodeName(nodes[index]) +
                             "' waits for a cycle of nodes");
  return schedule;
}

} // namespace mlir::armedge::from_onnx
