armedge_library(ArmEdgeMeasure
  Accuracy.cpp
  BlindSpots.cpp
  Evaluation.cpp
  LayerProfiler.cpp
  NoiseWarning.cpp
  Saturation.cpp
  Sqnr.cpp
  PUBLIC ArmEdgeArtifact ArmEdgeQuantization)
