armedge_library(ArmEdgeVela
  BisectFailure.cpp
  Budget.cpp
  ChildProcess.cpp
  RegionCompiler.cpp
  RegionGraph.cpp
  Repair.cpp
  Vela.cpp
  VelaOutput.cpp
  VelaSession.cpp
  PUBLIC ArmEdgeArtifact
  PRIVATE ArmEdgeConversion ArmEdgeTosaFile)
