armedge_tool(armedge
  armedge.cpp
  BoardsCommand.cpp
  CommandLine.cpp
  CompileCommand.cpp
  ConformanceCommand.cpp
  EvalCommand.cpp
  ImportCommand.cpp
  ImportFlags.cpp
  InspectCommand.cpp
  RunCommand.cpp
  VerifyCommand.cpp
  PRIVATE ArmEdgeConformance ArmEdgeDriver ArmEdgeExport)
