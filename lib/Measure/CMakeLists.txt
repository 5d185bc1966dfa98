armedge_library(ArmEdgeMeasure
  Accuracy.cpp
  AlikeSamples.cpp
  ErrorMeter.cpp
  Evaluation.cpp
  IndexChecker.cpp
  LayerProfiler.cpp
  NoiseProbes.cpp
  NoiseSources.cpp
  NoiseWarning.cpp
  OutputParts.cpp
  PartMeter.cpp
  Saturation.cpp
  Sensitivity.cpp
  WeightLevels.cpp
  WeightOptions.cpp
  PUBLIC ArmEdgeArtifact ArmEdgeQuantization)
