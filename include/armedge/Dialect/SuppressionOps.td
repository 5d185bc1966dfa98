// Ops that choose among a detector's boxes. Included by Ops.td.

def ArmEdge_NmsOp : ArmEdge_TensorOp<"nms", "Shared"> {
  let summary = "The best boxes that overlap no better one";
  let description = [{
    Models `torchvision.ops.nms`. Each row of `boxes` is `x1, y1, x2, y2`. The op
    visits them as a descending `armedge.sort` of `scores` would, and keeps a box
    unless its intersection over union with a kept one exceeds `threshold`. It
    skips those that `eligible`, which has the shape of `scores`, rules out.

    The result holds the positions of the first `count` kept boxes, and then -1.
    Without `count`, it is as long as the data decide. Leading axes of `scores`,
    such as classes, hold separate choices among the same boxes, and need a
    `count`. No target runs this op, so it stays on the CPU.

    ```mlir
    %keep = armedge.nms %boxes, %scores {count = 10, threshold = 0.5}
        : (tensor<64x4xf32>, tensor<64xf32>) -> tensor<10xi64>
    ```
  }];
  let arguments = (ins ArmEdge_RealTensor:$boxes, ArmEdge_RealTensor:$scores,
                       Optional<RankedTensorOf<[I1]>>:$eligible, ArmEdge_RealAttr:$threshold,
                       OptionalAttr<ArmEdge_IntAttr>:$count);
  let results = (outs ArmEdge_IndexTensor:$result);
}
