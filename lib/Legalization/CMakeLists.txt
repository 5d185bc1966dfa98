armedge_library(ArmEdgeLegalization
  CountInIntegers.cpp
  Decompose.cpp
  FoldAffine.cpp
  FoldBatchNorm.cpp
  FoldPadding.cpp
  MergeMagnitudes.cpp
  MergeNorms.cpp
  MergePointwise.cpp
  MergeSoftmax.cpp
  NarrowIntegers.cpp
  SplitLayers.cpp
  TabulatePositions.cpp
  TruncateCasts.cpp
  UnrollControlFlow.cpp
  Decompositions/Arithmetic.cpp
  Decompositions/Decompositions.cpp
  Decompositions/Logic.cpp
  Decompositions/Movement.cpp
  Decompositions/Promotion.cpp
  Decompositions/Reduction.cpp
  Decompositions/Weights.cpp
  Utils/AffineFolding.cpp
  Utils/FilterBank.cpp
  Utils/IntegerFunctions.cpp
  Utils/Matchers.cpp
  PUBLIC ArmEdgePass
  PRIVATE ArmEdgeAnalysis ArmEdgeData ArmEdgeExecution ArmEdgeTarget)
