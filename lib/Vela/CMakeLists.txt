armedge_library(ArmEdgeVela
  BisectFailure.cpp
  Budget.cpp
  ChildProcess.cpp
  IniFile.cpp
  RegionCompiler.cpp
  RegionGraph.cpp
  Repair.cpp
  StandIns.cpp
  Vela.cpp
  VelaConfig.cpp
  VelaOutput.cpp
  VelaSession.cpp
  PUBLIC ArmEdgeArtifact
  PRIVATE ArmEdgeConversion ArmEdgeTosaFile)
