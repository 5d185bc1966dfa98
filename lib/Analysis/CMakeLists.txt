armedge_library(ArmEdgeAnalysis
  IntegerRanges.cpp
  Work.cpp
  PUBLIC ArmEdgeDialect
  PRIVATE ArmEdgeExecution)
