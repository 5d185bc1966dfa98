armedge_library(ArmEdgePartition
  AbsorbNormalization.cpp
  AdoptTosa.cpp
  NhwcIo.cpp
  Outline.cpp
  Partition.cpp
  QuantizeIo.cpp
  TagIoQuant.cpp
  Utils/Entry.cpp
  Utils/InputTraces.cpp
  Utils/IoTypes.cpp
  PUBLIC ArmEdgePass
  PRIVATE ArmEdgeConversion ArmEdgeExecution ArmEdgeTransforms)
