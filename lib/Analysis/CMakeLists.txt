armedge_library(ArmEdgeAnalysis
  Fills.cpp
  IntegerRanges.cpp
  Masks.cpp
  Positions.cpp
  Saturation.cpp
  Selections.cpp
  SlowState.cpp
  Work.cpp
  PUBLIC ArmEdgeDialect
  PRIVATE ArmEdgeExecution)
