#ifndef ARMEDGE_DIALECT_INTERFACES_TD
#define ARMEDGE_DIALECT_INTERFACES_TD

include "mlir/IR/OpBase.td"

class ArmEdge_Interface<string name> : OpInterface<name> {
  let cppNamespace = "::mlir::armedge";
}

def ArmEdge_InferShapeInterface : ArmEdge_Interface<"InferShapeInterface"> {
  let description = [{
    An op with one result, whose shape follows from its operands and
    attributes. The same method verifies the op, builds it and updates it when
    an operand's shape changes. Element types are stated, not inferred, since
    the quantizer chooses them.
  }];
  let methods = [
    InterfaceMethod<"Emits an error if the operands and attributes do not fit.",
                    "::mlir::FailureOr<::mlir::armedge::Shape>", "inferResultShape">
  ];
  let verify = [{ return ::mlir::armedge::detail::verifyResultShape($_op); }];
}

def ArmEdge_DynamicSizesInterface : ArmEdge_Interface<"DynamicSizesInterface"> {
  let description = "An op that takes sizes as operands until shapes are pinned.";
  let methods = [
    InterfaceMethod<"The `i64` operands that hold those sizes.",
                    "::mlir::MutableOperandRange", "getSizeOperands", (ins), [{}],
                    [{ return $_op.getDynamicSizesMutable(); }]>,
    InterfaceMethod<[{
        Takes the values of those operands into the op's attributes or type.
        The caller then drops the operands and infers the shape again.
      }], "void", "pinSizes", (ins "::llvm::ArrayRef<int64_t>":$sizes)>
  ];
}

def ArmEdge_QuantRoleInterface : ArmEdge_Interface<"QuantRoleInterface"> {
  let description = "Tells the quantizer how to treat an op.";
  let methods = [
    InterfaceMethod<"Where the result's scale and zero point come from.",
                    "::mlir::armedge::QuantRole", "getQuantRole">,
    InterfaceMethod<"What a float operand is to the op.",
                    "::mlir::armedge::OperandRole", "getOperandRole",
                    (ins "unsigned":$index), [{}],
                    [{ return ::mlir::armedge::OperandRole::Activation; }]>,
    InterfaceMethod<"The axis of the weight along which its scale may vary.",
                    "int64_t", "getWeightChannelAxis", (ins), [{}], [{ return 0; }]>,
    InterfaceMethod<"Whether a following clamp applies before the result is rounded.",
                    "bool", "fusesClamp", (ins), [{}], [{ return false; }]>,
    InterfaceMethod<"The lowest and highest result that any input can give.",
                    "std::pair<double, double>", "getCodomain", (ins), [{}],
                    [{ return {-INFINITY, INFINITY}; }]>
  ];
}

def ArmEdge_WeightedOpInterface : ArmEdge_Interface<"WeightedOpInterface"> {
  let description = [{
    An op that sums the products of its input's channels with a weight, and may
    add a bias. The weight is `[O, C/groups, kernel...]`, or
    `[C, O/groups, kernel...]` if it is transposed. A linear op has no kernel axes.
  }];
  let methods = [
    InterfaceMethod<"The activation that the weight multiplies.", "::mlir::Value", "getInput">,
    InterfaceMethod<"The weight, which need not be stored.", "::mlir::Value", "getWeight">,
    InterfaceMethod<"The bias, or null.", "::mlir::Value", "getBias">,
    InterfaceMethod<"The operand that holds the weight.",
                    "::mlir::OpOperand &", "getWeightOperand", (ins), [{}],
                    [{ return $_op.getWeightMutable(); }]>,
    InterfaceMethod<"Adds a bias, or replaces the one there is.",
                    "void", "setBias", (ins "::mlir::Value":$bias), [{}],
                    [{ $_op.getBiasMutable().assign(bias); }]>,
    InterfaceMethod<"The axis of the channels in the input and in the result.",
                    "int64_t", "getChannelAxis">,
    InterfaceMethod<"The axis of the result's channels in the weight.",
                    "int64_t", "getWeightChannelAxis">,
    InterfaceMethod<"How many groups of channels the op keeps apart.",
                    "int64_t", "getGroups", (ins), [{}], [{ return 1; }]>,
    InterfaceMethod<"Whether the weight has the input's channels first.",
                    "bool", "getTransposed", (ins), [{}], [{ return false; }]>
  ];
  let extraClassDeclaration = [{
    /// The op that reads `use` as its weight, or null.
    static WeightedOpInterface ofWeight(::mlir::OpOperand &use);

    ::mlir::Value getResult() { return getOperation()->getResult(0); }
    int64_t getNumInputChannels();
    int64_t getNumOutputChannels();

    /// Gives the op a stored bias of its own, under the name of the old one.
    void setStoredBias(const HostTensor &bias);

    /// Calls `visit(output, input, taps)` with the elements of `weights` that
    /// lead from each input channel to each output channel, in memory order.
    template <typename Weights, typename Visitor>
    void forEachKernel(Weights weights, Visitor visit) {
      ::llvm::ArrayRef<int64_t> shape = getShape(getWeight());
      int64_t taps = countElements(shape.drop_front(2));
      int64_t rowsPerGroup = shape[0] / getGroups();
      bool transposed = getTransposed();
      for (int64_t row = 0; row < shape[0]; ++row) {
        int64_t first = row / rowsPerGroup * shape[1];
        for (int64_t column = 0; column < shape[1]; ++column)
          visit(transposed ? first + column : row, transposed ? row : first + column,
                weights.slice((row * shape[1] + column) * taps, taps));
      }
    }
  }];
}

def ArmEdge_EvaluationInterface : ArmEdge_Interface<"EvaluationInterface"> {
  let description = [{
    An op with one result that the host can compute. The models are in
    `lib/Execution`; call `evaluateOp`, which also handles quantized types.
  }];
  let methods = [
    InterfaceMethod<"Takes and returns real values, also where types are quantized.",
                    "::llvm::Expected<::mlir::armedge::HostTensor>", "evaluate",
                    (ins "::llvm::ArrayRef<::mlir::armedge::HostTensor>":$operands)>
  ];
}

def ArmEdge_LoweringInterface : ArmEdge_Interface<"LoweringInterface"> {
  let description = [{
    An op that can be lowered to TOSA. The models are in `lib/Conversion`, where
    each limit stands beside the lowering that has it. Call `findRefusal`,
    which also checks what holds for all ops.
  }];
  let methods = [
    InterfaceMethod<"Why `target` cannot run this op, if it cannot.",
                    "std::optional<::mlir::armedge::Refusal>", "findOwnRefusal",
                    (ins "const ::mlir::armedge::Target &":$target)>,
    InterfaceMethod<"Emits the TOSA of an op that has no refusal.",
                    "void", "lower", (ins "::mlir::armedge::Lowering &":$lowering)>
  ];
}

#endif // ARMEDGE_DIALECT_INTERFACES_TD
