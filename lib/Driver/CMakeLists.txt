armedge_library(ArmEdgeDriver
  Compilation.cpp
  Compile.cpp
  PrepareTraining.cpp
  PUBLIC ArmEdgeImport ArmEdgeMeasure ArmEdgePipelines ArmEdgeVela
  PRIVATE ArmEdgeTosaFile ArmEdgeTuning)
