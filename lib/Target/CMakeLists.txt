armedge_library(ArmEdgeTarget
  Container.cpp
  CostModel.cpp
  NpuProgram.cpp
  PUBLIC ArmEdgeCommandStream ArmEdgeSupport)
