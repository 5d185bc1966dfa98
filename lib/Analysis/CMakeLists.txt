armedge_library(ArmEdgeAnalysis
  Fills.cpp
  IntegerRanges.cpp
  Masks.cpp
  Positions.cpp
  Saturation.cpp
  SlowState.cpp
  Work.cpp
  PUBLIC ArmEdgeDialect
  PRIVATE ArmEdgeExecution)
