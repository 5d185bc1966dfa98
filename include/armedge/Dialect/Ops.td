#ifndef ARMEDGE_DIALECT_OPS_TD
#define ARMEDGE_DIALECT_OPS_TD

include "armedge/Dialect/Base.td"

include "armedge/Dialect/ConstantOps.td"
include "armedge/Dialect/ControlOps.td"
include "armedge/Dialect/CopyOps.td"
include "armedge/Dialect/ElementwiseOps.td"
include "armedge/Dialect/IndexingOps.td"
include "armedge/Dialect/LinearOps.td"
include "armedge/Dialect/MovementOps.td"
include "armedge/Dialect/PoolingOps.td"
include "armedge/Dialect/QuantizationOps.td"
include "armedge/Dialect/ReductionOps.td"
include "armedge/Dialect/SpectrumOps.td"
include "armedge/Dialect/SuppressionOps.td"

#endif // ARMEDGE_DIALECT_OPS_TD
