armedge_library(ArmEdgeData
  ArrayStore.cpp
  AssignArrays.cpp
  ByteSource.cpp
  FlatReader.cpp
  NpyArray.cpp
  NpzWriter.cpp
  Samples.cpp
  Streams.cpp
  TfliteFormat.cpp
  ZipArchive.cpp
  ZipStreams.cpp
  PUBLIC ArmEdgeSupport
  PRIVATE ZLIB::ZLIB)
