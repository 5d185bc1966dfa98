armedge_library(ArmEdgeTuning
  Analysis.cpp
  ChooseAlternatives.cpp
  ChoosePrecision.cpp
  FrontierSearch.cpp
  PassWatcher.cpp
  PreLoweredModel.cpp
  PrecisionFrontier.cpp
  UserRules.cpp
  PUBLIC ArmEdgeMeasure ArmEdgePipelines ArmEdgeVela
  PRIVATE ArmEdgeImport ArmEdgeTosaFile)
