armedge_library(ArmEdgeEmit
  C/Writer.cpp
  Deployment.cpp
  Description.cpp
  Emit.cpp
  Inspect.cpp
  Pte/Describe.cpp
  Pte/ElementwiseKernels.cpp
  Pte/LayerKernels.cpp
  Pte/Method.cpp
  Pte/MovementKernels.cpp
  Pte/Translation.cpp
  Pte/Writer.cpp
  Save.cpp
  Tflite/Describe.cpp
  Tflite/Writer.cpp
  FlatBuffer/FlatReader.cpp
  PUBLIC ArmEdgeDriver
  PRIVATE ArmEdge::flatbuffers ArmEdgeDialect)

# Each of these opens the namespace of its format, and the two share names.
set_source_files_properties(Pte/Describe.cpp Pte/Writer.cpp Tflite/Describe.cpp Tflite/Writer.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
