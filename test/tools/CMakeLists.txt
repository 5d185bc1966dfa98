add_executable(armedge-tosa-test armedge-tosa-test.cpp)
armedge_configure_target(armedge-tosa-test)
target_link_libraries(armedge-tosa-test PRIVATE ArmEdgeTosaFile ArmEdgeTosaInterpreter)

add_executable(armedge-pass-properties armedge-pass-properties.cpp RandomGraph.cpp)
armedge_configure_target(armedge-pass-properties)
target_link_libraries(armedge-pass-properties PRIVATE ArmEdgePartition ArmEdgePipelines)

add_executable(armedge-evaluate armedge-evaluate.cpp)
armedge_configure_target(armedge-evaluate)
target_link_libraries(armedge-evaluate PRIVATE ArmEdgeData ArmEdgeExecution ArmEdgeImport)

add_executable(armedge-operator-table operator-table/armedge-operator-table.cpp operator-table/Probe.cpp)
armedge_configure_target(armedge-operator-table)
target_link_libraries(armedge-operator-table PRIVATE ArmEdgeData ArmEdgeImport ArmEdgePipelines)

add_executable(armedge-stream-test armedge-stream-test.cpp)
armedge_configure_target(armedge-stream-test)
target_link_libraries(armedge-stream-test PRIVATE ArmEdgeCommandStream)
