armedge_library(ArmEdgeLegalization
  Decompose.cpp
  FoldAffine.cpp
  FoldBatchNorm.cpp
  FoldPadding.cpp
  MergeNorms.cpp
  MergePointwise.cpp
  NarrowIntegers.cpp
  SplitLayers.cpp
  UnrollControlFlow.cpp
  Decompositions/Arithmetic.cpp
  Decompositions/Decompositions.cpp
  Decompositions/Logic.cpp
  Decompositions/Movement.cpp
  Decompositions/Promotion.cpp
  Decompositions/Reduction.cpp
  Decompositions/Weights.cpp
  Utils/AffineFolding.cpp
  PUBLIC ArmEdgePass
  PRIVATE ArmEdgeAnalysis ArmEdgeData ArmEdgeExecution ArmEdgeTarget)
