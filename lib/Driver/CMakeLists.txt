armedge_library(ArmEdgeDriver
  Compilation.cpp
  Compile.cpp
  PUBLIC ArmEdgeImport ArmEdgeMeasure ArmEdgePipelines ArmEdgeVela
  PRIVATE ArmEdgeTosaFile ArmEdgeTuning)
