armedge_library(ArmEdgeSupport
  Error.cpp
  Gemm.cpp
  HostTensor.cpp
  Json.cpp
  Ownership.cpp
  Progress.cpp
  Target.cpp
  TextFile.cpp
  WriteFile.cpp
  PRIVATE ArmEdge::dnnl ${CMAKE_DL_LIBS})
