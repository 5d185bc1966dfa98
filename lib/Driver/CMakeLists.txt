configure_file(Version.h.in Version.h @ONLY)

armedge_library(ArmEdgeDriver
  Accuracy.cpp
  Analysis.cpp
  Backend.cpp
  BlindSpots.cpp
  Budget.cpp
  ByteSize.cpp
  CheckModel.cpp
  Compilation.cpp
  Compile.cpp
  CompiledModel.cpp
  Culprit.cpp
  Evaluation.cpp
  LayerProfiler.cpp
  LoadModel.cpp
  Manifest.cpp
  Messages.cpp
  NoiseWarning.cpp
  OutputFolder.cpp
  PassWatcher.cpp
  Ports.cpp
  Program.cpp
  RegionCompiler.cpp
  RegionGraph.cpp
  RegionRunner.cpp
  Saturation.cpp
  Search/Climb.cpp
  Search/Draft.cpp
  Search/Forms.cpp
  Search/Ladder.cpp
  Search/Precision.cpp
  Search/UserRules.cpp
  Sqnr.cpp
  StoredProgram.cpp
  Summary.cpp
  Verify/CheckBinary.cpp
  Verify/Repair.cpp
  Verify/SeededInputs.cpp
  Verify/SelfTest.cpp
  Verify/TestVectors.cpp
  Verify/Verification.cpp
  PUBLIC ArmEdgeData ArmEdgePipelines ArmEdgeTarget
  PRIVATE ArmEdgeExecution ArmEdgeImport ArmEdgeQuantization ArmEdgeTosaFile ArmEdgeTosaInterpreter)
target_include_directories(ArmEdgeDriver PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
