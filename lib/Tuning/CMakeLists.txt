armedge_library(ArmEdgeTuning
  Attempts.cpp
  ChooseAlternatives.cpp
  ChooseRecipe.cpp
  FrontierSearch.cpp
  MeasureLayers.cpp
  PreLoweredModel.cpp
  PrecisionFrontier.cpp
  Recipe.cpp
  RecipeSearch.cpp
  PUBLIC ArmEdgeMeasure ArmEdgePipelines ArmEdgeVela
  PRIVATE ArmEdgeTosaFile)
