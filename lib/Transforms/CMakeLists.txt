armedge_library(ArmEdgeTransforms
  CheckOperators.cpp
  ComputeConstantOps.cpp
  Cse.cpp
  FoldConstants.cpp
  FuseConstantArgs.cpp
  FuseViews.cpp
  PinShapes.cpp
  PruneEmptyTensors.cpp
  RemoveAsserts.cpp
  RemoveClones.cpp
  RemoveCopies.cpp
  RemoveNoops.cpp
  ReplaceSymSize.cpp
  ScalarToTensor.cpp
  SetTarget.cpp
  ToDevice.cpp
  Utils/Bypass.cpp
  Utils/Folding.cpp
  Utils/InputShapes.cpp
  Utils/TensorNames.cpp
  PUBLIC ArmEdgeData ArmEdgePass
  PRIVATE ArmEdgeExecution)
