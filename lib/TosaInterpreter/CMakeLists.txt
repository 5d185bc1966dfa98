armedge_library(ArmEdgeTosaInterpreter
  Convolution.cpp
  DataLayout.cpp
  Elementwise.cpp
  Kernel.cpp
  MatrixProduct.cpp
  Pooling.cpp
  Reduction.cpp
  Rescale.cpp
  Resize.cpp
  TosaInterpreter.cpp
  PUBLIC ArmEdgeSupport
  PRIVATE ArmEdgeKernels ArmEdgeTosaFile)
armedge_highway_sources(ArmEdgeTosaInterpreter Loops.cpp)
