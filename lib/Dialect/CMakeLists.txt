armedge_library(ArmEdgeDialect
  ChannelAffine.cpp
  ConstantOps.cpp
  ControlOps.cpp
  CopyOps.cpp
  Device.cpp
  Dialect.cpp
  ElementwiseOps.cpp
  GraphBuilder.cpp
  IndexingOps.cpp
  InputNormalization.cpp
  Layer.cpp
  LinearOps.cpp
  Marks.cpp
  MovementOps.cpp
  PixelInput.cpp
  PoolingOps.cpp
  QuantizationOps.cpp
  ReductionOps.cpp
  ReshapeChains.cpp
  Scheme.cpp
  ShapeInference.cpp
  Signature.cpp
  StoredTensor.cpp
  SuppressionOps.cpp
  Types.cpp
  PUBLIC ArmEdgeSupport
  PRIVATE ArmEdgeKernels)
