# scripts/test builds this target by name, so that no other build needs GoogleTest.
add_executable(armedge-unit-tests EXCLUDE_FROM_ALL
  CommandStreamTest.cpp
  ErrorMeterTest.cpp
  FootprintTest.cpp
  GemmTest.cpp
  HistogramTest.cpp
  LayoutTest.cpp
  OwnedModuleTest.cpp
  TuningTest.cpp
  WeightCodecsTest.cpp)
armedge_configure_target(armedge-unit-tests)

# The tests see the private headers of these libraries.
foreach(library IN ITEMS
    ArmEdgeCommandStream
    ArmEdgeConversion
    ArmEdgeQuantization
    ArmEdgeTuning)
  target_link_libraries(armedge-unit-tests PRIVATE ${library})
  target_include_directories(armedge-unit-tests PRIVATE $<TARGET_PROPERTY:${library},SOURCE_DIR>)
endforeach()
target_link_libraries(armedge-unit-tests PRIVATE ArmEdgeKernels gtest_main gtest)
