armedge_library(ArmEdgeDriver
  Compilation.cpp
  Compile.cpp
  CrossValidation.cpp
  PrepareTraining.cpp
  Translation.cpp
  Verdict.cpp
  PUBLIC ArmEdgeImport ArmEdgeMeasure ArmEdgePipelines ArmEdgeVela
  PRIVATE ArmEdgeTosaFile ArmEdgeTuning)
