armedge_library(ArmEdgeCommandStream
  Arithmetic/Convolution.cpp
  Arithmetic/Elementwise.cpp
  Arithmetic/Image.cpp
  Arithmetic/OutputStage.cpp
  Arithmetic/Pooling.cpp
  Arithmetic/Resize.cpp
  Arithmetic/RunKernel.cpp
  Decode/Decoder.cpp
  Decode/Payload.cpp
  Decode/U55.cpp
  Decode/U85.cpp
  Decode/WeightCodecs.cpp
  Decode/Weights.cpp
  Errors.cpp
  Listing.cpp
  Memory/BlockDependency.cpp
  Memory/Footprint.cpp
  Memory/Hazards.cpp
  Memory/Memory.cpp
  Patch/CopyWeights.cpp
  Patch/Packing.cpp
  Patch/RuntimeWeights.cpp
  Patch/StreamEditor.cpp
  Settings.cpp
  Simulator.cpp
  PUBLIC ArmEdgeSupport)
armedge_highway_sources(ArmEdgeCommandStream Arithmetic/TileLoops.cpp Memory/Addressing.cpp)
