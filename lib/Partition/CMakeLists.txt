armedge_library(ArmEdgePartition
  AbsorbNormalization.cpp
  AdoptTosa.cpp
  MergeAxes.cpp
  NhwcIo.cpp
  Outline.cpp
  Partition.cpp
  PlaceTails.cpp
  QuantizeIo.cpp
  TagIoQuant.cpp
  Utils/Entry.cpp
  Utils/InputTraces.cpp
  Utils/IoTypes.cpp
  Utils/Joins.cpp
  Utils/Tail.cpp
  PUBLIC ArmEdgePass
  PRIVATE ArmEdgeConversion ArmEdgeExecution ArmEdgeKernels ArmEdgeQuantization ArmEdgeTarget
          ArmEdgeTransforms)
