# The target ArmEdgeWheel and the component `wheel`: the commands and the extension, linked once more so that they run
# where MLIR is not installed. They share one private library, which holds what they use of armedge, MLIR and LLVM.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_UNITY_BUILD OFF)

# Lists the static libraries among the given targets and all that they link. Linking the targets themselves would also
# bring the shared MLIR and LLVM, and solvers and compressors that armedge never calls.
function(armedge_list_archives result)
  set(pending ${ARGN})
  set(seen)
  set(archives)
  while(pending)
    list(POP_FRONT pending target)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" target "${target}")
    if(NOT TARGET "${target}" OR target IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${target})
    get_target_property(type ${target} TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      list(APPEND archives $<TARGET_FILE:${target}>)
      get_property(linked TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${linked})
    endif()
  endwhile()
  set(${result} ${archives} PARENT_SCOPE)
endfunction()

set(clients armedge armedge-opt ArmEdgePython)
set(client_objects)
set(client_libraries)
foreach(client IN LISTS clients)
  list(APPEND client_objects $<TARGET_OBJECTS:${client}>)
  get_property(linked TARGET ${client} PROPERTY LINK_LIBRARIES)
  list(APPEND client_libraries ${linked})
endforeach()
list(FILTER client_libraries INCLUDE REGEX "^ArmEdge")
armedge_list_archives(archives ${client_libraries}
  MLIROptLib MLIRQuantDialect MLIRTosaTransforms MLIRTransforms LLVMRemarks LLVMSupport)

add_custom_command(OUTPUT Used.ld Exported.map
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${client_objects}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/ListSymbols.cmake
  DEPENDS ListSymbols.cmake ${clients}
  COMMENT "Listing what the wheel's library exports"
  VERBATIM)

file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
add_library(ArmEdgeWheelLibrary SHARED EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp Used.ld Exported.map)
target_link_libraries(ArmEdgeWheelLibrary PRIVATE
  -Wl,--start-group ${archives} -Wl,--end-group
  ArmEdge::onnx_proto ArmEdge::tosa_serialization hwy::hwy ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
# Unlike a RUNPATH, an RPATH also serves the libraries that the bundled ones need.
target_link_options(ArmEdgeWheelLibrary PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/Used.ld LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/Exported.map
  LINKER:--undefined-version,--no-undefined,--gc-sections,--disable-new-dtags)
set_target_properties(ArmEdgeWheelLibrary PROPERTIES
  OUTPUT_NAME ArmEdge
  LINK_DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/Used.ld;${CMAKE_CURRENT_BINARY_DIR}/Exported.map"
  INSTALL_RPATH $ORIGIN)
install(TARGETS ArmEdgeWheelLibrary LIBRARY DESTINATION armedge/lib COMPONENT wheel EXCLUDE_FROM_ALL)

function(armedge_relink client)
  target_sources(${client}Wheel PRIVATE $<TARGET_OBJECTS:${client}>)
  target_link_libraries(${client}Wheel PRIVATE ArmEdgeWheelLibrary Threads::Threads)
  set_target_properties(${client}Wheel PROPERTIES LINKER_LANGUAGE CXX ${ARGN})
  add_dependencies(ArmEdgeWheel ${client}Wheel)
endfunction()
add_custom_target(ArmEdgeWheel)

add_library(ArmEdgePythonWheel MODULE EXCLUDE_FROM_ALL)
get_target_property(suffix ArmEdgePython SUFFIX)
armedge_relink(ArmEdgePython OUTPUT_NAME _native SUFFIX ${suffix} INSTALL_RPATH $ORIGIN/lib)
set_target_properties(ArmEdgePythonWheel PROPERTIES PREFIX "")
target_link_libraries(ArmEdgePythonWheel PRIVATE nanobind-static-ps)
target_link_options(ArmEdgePythonWheel PRIVATE LINKER:--exclude-libs,ALL,--gc-sections)
install(TARGETS ArmEdgePythonWheel LIBRARY DESTINATION armedge COMPONENT wheel EXCLUDE_FROM_ALL)

# The commands are programs, not Python launchers, so that they start at once. These are the ways from bin/ to the
# package: in an environment or with --user, on Fedora, on Debian, and with --target.
set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
set(package_folders lib/${python}/site-packages lib64/${python}/site-packages lib/${python}/dist-packages .)
list(TRANSFORM package_folders REPLACE ".+" "$ORIGIN/../\\0/armedge/lib")
if(NOT SKBUILD)
  set(SKBUILD_SCRIPTS_DIR bin)
  set(SKBUILD_METADATA_DIR .)
endif()
foreach(tool armedge armedge-opt)
  add_executable(${tool}Wheel EXCLUDE_FROM_ALL)
  armedge_relink(${tool} OUTPUT_NAME ${tool})
  set_target_properties(${tool}Wheel PROPERTIES INSTALL_RPATH "${package_folders}")
  install(TARGETS ${tool}Wheel RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel EXCLUDE_FROM_ALL)
endforeach()

file(READ Bundle.cmake.in bundle)
string(CONFIGURE "${bundle}" bundle @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Bundle.cmake.in)
install(CODE "${bundle}" COMPONENT wheel EXCLUDE_FROM_ALL)
