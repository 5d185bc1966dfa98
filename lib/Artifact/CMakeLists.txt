armedge_library(ArmEdgeArtifact
  CompiledModel.cpp
  FeatureScales.cpp
  Manifest.cpp
  OutputFolder.cpp
  Ports.cpp
  Program.cpp
  RegionRunner.cpp
  StoredProgram.cpp
  Summary.cpp
  Verify/CheckBinary.cpp
  Verify/SeededInputs.cpp
  Verify/SelfTest.cpp
  Verify/TestVectors.cpp
  PUBLIC ArmEdgeAnalysis ArmEdgeData ArmEdgeExecution ArmEdgeTarget ArmEdgeTosaInterpreter
  PRIVATE ArmEdgeTosaFile)
