armedge_library(ArmEdgeExport
  C/CpuCode.cpp
  C/Elements.cpp
  C/Inference.cpp
  C/Ranking.cpp
  C/StatePlan.cpp
  C/Syntax.cpp
  C/Workspace.cpp
  C/Writer.cpp
  Deployment.cpp
  Description.cpp
  Emit.cpp
  FileProgram.cpp
  Html/Report.cpp
  Inspect.cpp
  MemoryUse.cpp
  NpuFile.cpp
  OutputAdvice.cpp
  Pte/ElementwiseKernels.cpp
  Pte/LayerKernels.cpp
  Pte/Method.cpp
  Pte/MovementKernels.cpp
  Pte/Reader.cpp
  Pte/Translation.cpp
  Pte/Writer.cpp
  Save.cpp
  Tflite/Reader.cpp
  Tflite/Writer.cpp
  Verify.cpp
  Wiring.cpp
  PUBLIC ArmEdgeArtifact
  PRIVATE ArmEdge::flatbuffers ArmEdgeKernels ArmEdgeTosaFile)

# Each of these opens the namespace of its format, and the two share names.
set_source_files_properties(
  Pte/Reader.cpp Pte/Writer.cpp Tflite/Reader.cpp Tflite/Writer.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
