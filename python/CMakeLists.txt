# The package `armedge`. A build leaves it in build/python, ready for PYTHONPATH.

if(NOT Python_EXECUTABLE)
  find_program(Python_EXECUTABLE NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin REQUIRED)
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "armedge needs Python 3.10 or later with its headers, which ${Python_EXECUTABLE} is not. "
    "On Debian, run scripts/setup or\n  sudo apt-get install python3-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(nanobind_hint)
  file(REAL_PATH ${nanobind_hint} nanobind_hint)
endif()
find_package(nanobind CONFIG HINTS ${nanobind_hint})
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind is not installed; run scripts/setup or set ARMEDGE_BUILD_PYTHON=OFF")
endif()

set(package_dir ${PROJECT_BINARY_DIR}/python/armedge)

# Optimization, stack protection and visibility stay those of the precompiled header.
nanobind_add_module(ArmEdgePython NOMINSIZE NOSTRIP PROTECT_STACK NB_SUPPRESS_WARNINGS
  native/Bindings.cpp
  native/Describe.cpp
  native/Driver.cpp
  native/Module.cpp
  native/Training.cpp)
armedge_configure_target(ArmEdgePython)
target_link_libraries(ArmEdgePython PRIVATE ArmEdgeDriver ArmEdgeExport)
target_link_options(ArmEdgePython PRIVATE LINKER:--exclude-libs,ALL)
set_property(TARGET ArmEdgePython PROPERTY CXX_VISIBILITY_PRESET)
set_target_properties(ArmEdgePython PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package_dir})
set_target_properties(nanobind-static-ps PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

# A new file changes its folder, and so gets its link.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS armedge)
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/armedge
  armedge/*.py armedge/*.pyi armedge/py.typed)
file(MAKE_DIRECTORY ${package_dir})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/armedge/${source} ${package_dir}/${source} SYMBOLIC)
endforeach()

add_subdirectory(wheel)
