armedge_library(ArmEdgeConformance
  Cases.cpp
  CaseModel.cpp
  Conformance.cpp
  Writer.cpp
  PUBLIC ArmEdgeDriver)
