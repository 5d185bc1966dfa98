armedge_library(ArmEdgeData
  ArrayStore.cpp
  AssignArrays.cpp
  ByteSource.cpp
  Npy.cpp
  NpyArray.cpp
  NpzWriter.cpp
  Samples.cpp
  ZipReader.cpp
  ZipStreams.cpp
  PUBLIC ArmEdgeSupport
  PRIVATE ZLIB::ZLIB)
