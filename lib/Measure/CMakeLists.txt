armedge_library(ArmEdgeMeasure
  Accuracy.cpp
  ErrorMeter.cpp
  Evaluation.cpp
  HiddenErrors.cpp
  LayerProfiler.cpp
  NoiseProbes.cpp
  NoiseSources.cpp
  NoiseWarning.cpp
  Saturation.cpp
  Sensitivity.cpp
  WeightLevels.cpp
  PUBLIC ArmEdgeArtifact ArmEdgeQuantization)
