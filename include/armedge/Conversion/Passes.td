#ifndef ARMEDGE_CONVERSION_PASSES_TD
#define ARMEDGE_CONVERSION_PASSES_TD

include "armedge/Pass/Base.td"

def LowerToTosaPass : ArmEdge_ModulePass<"lower-to-tosa", [
    ListOption<"alternatives", "alternatives", "std::string",
               "Choices to reverse, each as FORM@NODE, or as FORM for all nodes">,
    Option<"listAlternatives", "list-alternatives", "bool", "false",
           "List those that this model offers in the attribute armedge.alternatives">
]> {
  let summary = "Lowers the NPU's regions to the upstream TOSA dialect";
  let description = [{
    Rewrites each outlined region, or in a module that was never partitioned
    each function, to TOSA on storage types. Callers get `quant.scast` around
    their calls.

    Layout is chosen over the whole function. A permute or reshape only changes
    how a tensor is viewed, and data moves when some op needs an order that no
    earlier op has produced. So there is no transpose between two convolutions,
    and one in front of a linear layer sinks into its weight.

    Some layers have several TOSA forms that give the same numbers, and which is
    best depends on Vela's scheduler. The pass takes the one that is best as a
    rule. An alternative reverses that choice; `--optimize cycles` and
    `--optimize sram` try them.
  }];
  let dependentDialects = ["::mlir::armedge::ArmEdgeDialect", "::mlir::tosa::TosaDialect"];
}

def AttachTosaTargetPass : ArmEdge_ModulePass<"attach-tosa-target"> {
  let summary = "States the TOSA profile and extensions of the module's target";
  let description = [{
    Does what `tosa-attach-target` does, with the options that follow from
    `armedge.target`. Without it, `tosa-validate` lets floats through.
  }];
  let dependentDialects = ["::mlir::armedge::ArmEdgeDialect", "::mlir::tosa::TosaDialect"];
}

def CheckVelaFormsPass : ArmEdge_ModulePass<"check-vela-forms"> {
  let summary = "Refuses valid TOSA that Vela is known to miscompile";
  let description = [{
    Two forms are reported to give zeros on the NPU, which the reference model
    cannot show: a RESCALE from int32 to int32, and on the U85 a REDUCE_SUM of
    widened int16 values. armedge's own lowering emits neither.
  }];
}

#endif // ARMEDGE_CONVERSION_PASSES_TD
