armedge_library(ArmEdgeDriver
  Board.cpp
  Compilation.cpp
  Compile.cpp
  CrossValidation.cpp
  Head.cpp
  PrepareTraining.cpp
  Translation.cpp
  Verdict.cpp
  PUBLIC ArmEdgeImport ArmEdgeMeasure ArmEdgePipelines ArmEdgeVela
  PRIVATE ArmEdgeExport ArmEdgePartition ArmEdgeTosaFile ArmEdgeTuning)

# The boards are part of the library, as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS boards.ini)
file(READ boards.ini boards)
file(CONFIGURE OUTPUT boards.ini.inc CONTENT "R\"ini(@boards@)ini\"\n" @ONLY)
target_include_directories(ArmEdgeDriver PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
