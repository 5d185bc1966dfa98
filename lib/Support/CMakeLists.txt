configure_file(Version.cpp.in Version.cpp @ONLY)

armedge_library(ArmEdgeSupport
  ByteSize.cpp
  DeferredInterrupts.cpp
  Error.cpp
  HostTensor.cpp
  Json.cpp
  Messages.cpp
  Ownership.cpp
  PixelScaling.cpp
  Progress.cpp
  Target.cpp
  TextFile.cpp
  WriteFile.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/Version.cpp)
