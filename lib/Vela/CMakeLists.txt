armedge_library(ArmEdgeVela
  ArenaProbes.cpp
  BisectFailure.cpp
  Budget.cpp
  ChildProcess.cpp
  IniFile.cpp
  Refiner.cpp
  RegionCompiler.cpp
  RegionGraph.cpp
  Repair.cpp
  StandIns.cpp
  ResidentWeights.cpp
  Vela.cpp
  VelaConfig.cpp
  VelaOutput.cpp
  VelaSession.cpp
  PUBLIC ArmEdgeArtifact
  PRIVATE ArmEdgeConversion ArmEdgeTosaFile)
