// Spectra of signals. Included by Ops.td.

def ArmEdge_LogSpectrumOp : ArmEdge_TensorOp<"log_spectrum", "Observed", [],
                                             ["getOperandRole", "fusesClamp"]> {
  let summary = "The logarithm of each frame's power in some bands";
  let description = [{
    The input is `[rows, samples]`, and the result `[rows, frames, bands]`. A
    frame starts every `hop` samples. `basis` is `[2, bins, samples of a frame]`,
    and its products with a frame are the real and imaginary parts of the bins.
    `filters` is `[bands, bins]`, and nowhere negative; without it, each bin is
    a band.

    ```text
    level  = max(real^2 + imaginary^2 + eps, floor)^(exponent / 2)
    result = log(filters * level + offset)
    ```

    Both matrices stay `f32` in a quantized op, since 8 bits would let a loud
    band leak into the quiet ones. No inner value is rounded to the width of an
    activation.

    ```mlir
    %y = armedge.log_spectrum %x, %basis, %mel {hop = 160, exponent = 2.0, eps = 0.0, offset = 1.0e-6}
        : (tensor<1x720xf32>, tensor<2x201x400xf32>, tensor<40x201xf32>) -> tensor<1x3x40xf32>
    ```
  }];
  let arguments = (ins ArmEdge_RealTensor:$input, ArmEdge_FloatTensor:$basis,
                       Optional<ArmEdge_FloatTensor>:$filters, ArmEdge_IntAttr:$hop,
                       ArmEdge_RealAttr:$exponent, ArmEdge_RealAttr:$eps,
                       ArmEdge_RealAttr:$offset, OptionalAttr<ArmEdge_RealAttr>:$floor);
  let results = (outs ArmEdge_RealTensor:$result);
}
