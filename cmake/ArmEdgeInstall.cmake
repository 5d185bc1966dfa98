# Installs the headers and the package that find_package(ArmEdge) finds.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ArmEdge)

# The stable API, as docs/architecture.md lists it. All other headers are internal.
set(stable_headers
  "Dialect/(GraphBuilder|Layer|Marks|Ops|StoredTensor|Types)"
  "Import/Import"
  "Pass/ReportingPass"
  "Pipelines/Registration"
  "Support/(Error|HostTensor|Target)"
  "[A-Za-z]+/Passes")
list(JOIN stable_headers "|" stable_headers)
install(DIRECTORY include/armedge ${PROJECT_BINARY_DIR}/include/armedge
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
  FILES_MATCHING REGEX "/armedge/(${stable_headers})\\.h$" PATTERN "*.td" PATTERN "*.h.inc"
  REGEX "/armedge/(Analysis|Artifact|CMakeFiles|Data|Driver|Execution|Export|Kernels|Measure|Target|Tosa[A-Za-z]+|Tuning|Vela)$" EXCLUDE)
install(EXPORT ArmEdgeTargets DESTINATION ${package_dir})

configure_file(cmake/ArmEdgeConfig.cmake.in ArmEdgeConfig.cmake @ONLY)
write_basic_package_version_file(ArmEdgeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  cmake/ArmEdgeDependencies.cmake
  ${PROJECT_BINARY_DIR}/ArmEdgeConfig.cmake
  ${PROJECT_BINARY_DIR}/ArmEdgeConfigVersion.cmake
  DESTINATION ${package_dir})
