armedge_library(ArmEdgeKernels
  Elementwise.cpp
  Interpolation.cpp
  Linear.cpp
  Movement.cpp
  Normalization.cpp
  Pooling.cpp
  Reduction.cpp
  Transpose.cpp
  Vector.cpp
  WindowLayout.cpp
  WindowLoops.cpp
  PUBLIC ArmEdgeSupport
  PRIVATE hwy::hwy)

# Highway includes these files once more for each instruction set.
set_source_files_properties(Vector.cpp WindowLoops.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
