armedge_library(ArmEdgePartition
  AdoptTosa.cpp
  NhwcIo.cpp
  Outline.cpp
  Partition.cpp
  QuantizeIo.cpp
  TagIoQuant.cpp
  Utils/Entry.cpp
  Utils/IoTypes.cpp
  PUBLIC ArmEdgePass
  PRIVATE ArmEdgeConversion ArmEdgeTransforms)
