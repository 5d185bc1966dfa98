armedge_library(ArmEdgeTosaFile
  Reader.cpp
  Schema.cpp
  TosaTensors.cpp
  Writer.cpp
  PUBLIC ArmEdgeSupport
  PRIVATE ArmEdge::tosa_serialization)
