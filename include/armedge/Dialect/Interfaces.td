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
    An op that has a form in TOSA. The models are in `lib/Conversion`, where
    each limit stands beside the lowering that has it. Call `findRefusal`,
    which also checks what holds for all ops.
  }];
  let methods = [
    InterfaceMethod<"Why `target` cannot run this op, if it cannot.",
                    "std::optional<::mlir::armedge::Refusal>", "checkSupport",
                    (ins "const ::mlir::armedge::Target &":$target)>,
    InterfaceMethod<"Emits the TOSA of an op that `checkSupport` accepted.",
                    "void", "lower", (ins "::mlir::armedge::Lowering &":$lowering)>
  ];
}

#endif // ARMEDGE_DIALECT_INTERFACES_TD
