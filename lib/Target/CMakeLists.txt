armedge_library(ArmEdgeTarget
  ChildProcess.cpp
  Container.cpp
  DeferredInterrupts.cpp
  Vela.cpp
  VelaConfig.cpp
  VelaProfile.cpp
  VelaResult.cpp
  PUBLIC ArmEdgeCommandStream ArmEdgeSupport
  PRIVATE ArmEdgeData)
