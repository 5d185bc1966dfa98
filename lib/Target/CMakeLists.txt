armedge_library(ArmEdgeTarget
  Container.cpp
  NpuProgram.cpp
  PUBLIC ArmEdgeCommandStream ArmEdgeSupport)
