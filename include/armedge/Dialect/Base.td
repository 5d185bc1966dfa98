#ifndef ARMEDGE_DIALECT_BASE_TD
#define ARMEDGE_DIALECT_BASE_TD

include "armedge/Dialect/Enums.td"
include "armedge/Dialect/Interfaces.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def ArmEdge_Dialect : Dialect {
  let name = "armedge";
  let cppNamespace = "::mlir::armedge";
  let summary = "PyTorch's operators, from the export to the quantized graph";
  let description = [{
    Ops have PyTorch's meaning and dimension order. Axes are never negative.
    All floats are `f32`. An op on `!quant.uniform` tensors means: dequantize
    the operands, compute on real numbers, and quantize the result.

    An op that returns an operand as it is folds to that operand, and
    `--canonicalize` also merges chains of reshapes and of permutes. Neither
    evaluates anything, so trainable parameters stay as they are.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect", "::mlir::quant::QuantDialect"];
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
}

class ArmEdge_TensorOf<string predicate, string summary>
    : Type<CPred<"::mlir::armedge::" # predicate # "($_self)">, summary,
           "::mlir::RankedTensorType">;

def ArmEdge_Tensor : ArmEdge_TensorOf<"isModelTensor",
    "tensor of f32, bool, integer or quantized values">;
def ArmEdge_RealTensor : ArmEdge_TensorOf<"isRealTensor",
    "tensor of f32 or quantized values">;
def ArmEdge_QuantizedTensor : ArmEdge_TensorOf<"isQuantizedTensor",
    "tensor of quantized values">;
def ArmEdge_FloatTensor : RankedTensorOf<[F32]>;
def ArmEdge_IndexTensor : RankedTensorOf<[I32, I64]>;

// A Python number: a literal, or arithmetic on symbolic sizes.
def ArmEdge_Scalar : AnyTypeOf<[F64, I64, I1]>;
def ArmEdge_Value : AnyTypeOf<[ArmEdge_Tensor, ArmEdge_Scalar]>;

// As I64Attr and F64Attr, but read and built as `int64_t` and `double`.
def ArmEdge_IntAttr : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer"> {
  let convertFromStorage = "$_self.getInt()";
}
def ArmEdge_RealAttr : FloatAttrBase<F64, "64-bit float"> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}

class ArmEdge_Op<string mnemonic, list<Trait> traits = []>
    : Op<ArmEdge_Dialect, mnemonic, traits> {
  string operandsAndTypes = "operands attr-dict `:` functional-type(operands, results)";
  let assemblyFormat = operandsAndTypes;
}

// `role` names a case of QuantRole. It has no default, so that a new op cannot
// forget to choose; "" leaves `getQuantRole` to C++. `overrides` lists the other
// methods of QuantRoleInterface that the op defines.
class ArmEdge_ImpureTensorOp<string mnemonic, string role, list<Trait> traits = [],
                             list<string> overrides = []>
    : ArmEdge_Op<mnemonic, traits # [
        DeclareOpInterfaceMethods<ArmEdge_InferShapeInterface>,
        DeclareOpInterfaceMethods<ArmEdge_QuantRoleInterface, overrides>]> {
  let results = (outs ArmEdge_Tensor:$result);
  let extraClassDefinition = !if(!empty(role), "",
      "QuantRole $cppClass::getQuantRole() { return QuantRole::" # role # "; }");
}

class ArmEdge_TensorOp<string mnemonic, string role, list<Trait> traits = [],
                       list<string> overrides = []>
    : ArmEdge_ImpureTensorOp<mnemonic, role, traits # [Pure], overrides>;

// An op whose result holds elements of its operand `input`.
class ArmEdge_MovementOp<string mnemonic, list<Trait> traits = []>
    : ArmEdge_TensorOp<mnemonic, "Shared",
                       traits # [AllElementTypesMatch<["input", "result"]>]>;

def ArmEdge_HasDynamicSizes
    : DeclareOpInterfaceMethods<ArmEdge_DynamicSizesInterface>;

#endif // ARMEDGE_DIALECT_BASE_TD
