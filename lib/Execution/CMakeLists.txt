add_subdirectory(CommandStream)

armedge_library(ArmEdgeExecution
  BinaryModels.cpp
  ConstantModels.cpp
  Context.cpp
  CopyModels.cpp
  EvaluateOp.cpp
  Evaluator.cpp
  IndexingModels.cpp
  LinearModels.cpp
  MovementModels.cpp
  OwnedModule.cpp
  PoolingModels.cpp
  ReductionModels.cpp
  Tabulate.cpp
  UnaryModels.cpp
  PUBLIC ArmEdgeDialect
  PRIVATE ArmEdgeKernels)
