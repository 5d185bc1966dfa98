add_subdirectory(CommandStream)

armedge_library(ArmEdgeExecution
  BinaryModels.cpp
  ConstantModels.cpp
  Context.cpp
  EvaluateOp.cpp
  Evaluator.cpp
  ExactOps.cpp
  IndexingModels.cpp
  LinearModels.cpp
  MovementModels.cpp
  OwnedModule.cpp
  PoolingModels.cpp
  ReductionModels.cpp
  Simulation.cpp
  Tabulate.cpp
  UnaryModels.cpp
  PUBLIC ArmEdgeData ArmEdgeDialect
  PRIVATE ArmEdgeKernels)
