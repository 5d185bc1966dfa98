armedge_library(ArmEdgeTuning
  ChooseAlternatives.cpp
  ChoosePrecision.cpp
  FrontierSearch.cpp
  MeasureFrontier.cpp
  PreLoweredModel.cpp
  PrecisionFrontier.cpp
  PUBLIC ArmEdgeMeasure ArmEdgePipelines ArmEdgeVela
  PRIVATE ArmEdgeTosaFile)
