armedge_library(ArmEdgeKernels
  Elementwise.cpp
  Gemm.cpp
  Interpolation.cpp
  Linear.cpp
  Matrices.cpp
  Movement.cpp
  Normalization.cpp
  Pooling.cpp
  Reduction.cpp
  Suppression.cpp
  WindowLayout.cpp
  PUBLIC ArmEdgeSupport)
armedge_highway_sources(ArmEdgeKernels StatisticsLoops.cpp VectorLoops.cpp WindowLoops.cpp)
