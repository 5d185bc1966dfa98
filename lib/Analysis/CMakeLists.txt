armedge_library(ArmEdgeAnalysis
  IntegerRanges.cpp
  Masks.cpp
  Positions.cpp
  Saturation.cpp
  Work.cpp
  PUBLIC ArmEdgeDialect
  PRIVATE ArmEdgeExecution)
