# Finds what armedge links. The installed package includes this file too.

# Everything that is missing is named in one message, with its Debian package.
set(armedge_missing)
set(armedge_packages)
macro(armedge_lacks what packages)
  list(APPEND armedge_missing "${what}")
  list(APPEND armedge_packages "${packages}")
endmacro()

# Debian's CMake package for MLIR fails to load unless all these are installed.
set(armedge_debian_mlir /usr/lib/llvm-22)
set(armedge_mlir_hint)
if(EXISTS ${armedge_debian_mlir}/bin/mlir-tblgen AND EXISTS ${armedge_debian_mlir}/lib/cmake/llvm)
  set(armedge_mlir_hint ${armedge_debian_mlir}/lib/cmake/mlir)
endif()
find_package(MLIR QUIET CONFIG HINTS ${armedge_mlir_hint})
if(NOT MLIR_FOUND OR NOT LLVM_VERSION_MAJOR EQUAL 22)
  set(armedge_other_mlir)
  if(MLIR_FOUND)
    set(armedge_other_mlir " (${MLIR_DIR} holds ${LLVM_PACKAGE_VERSION})")
    # Or the next try would find the same one.
    unset(MLIR_DIR CACHE)
    unset(LLVM_DIR CACHE)
  endif()
  armedge_lacks("MLIR 22${armedge_other_mlir}" "libmlir-22-dev mlir-22-tools llvm-22-dev")
endif()

find_package(Threads REQUIRED)
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  armedge_lacks(zlib zlib1g-dev)
endif()

# In a conda environment, the other libraries lie beside MLIR.
find_package(hwy QUIET CONFIG HINTS ${LLVM_INSTALL_PREFIX})
if(NOT hwy_FOUND)
  armedge_lacks(Highway libhwy-dev)
endif()

# armedge_import_library(TARGET LIBRARY HEADER PREFIX) defines TARGET if it finds both files.
function(armedge_import_library target library header)
  if(TARGET ${target})
    return()
  endif()
  find_library(ARMEDGE_${library}_LIBRARY ${library} HINTS ${ARGN} PATH_SUFFIXES lib64 lib)
  find_path(ARMEDGE_${library}_INCLUDE_DIR ${header} HINTS ${ARGN} PATH_SUFFIXES include)
  if(ARMEDGE_${library}_LIBRARY AND ARMEDGE_${library}_INCLUDE_DIR)
    add_library(${target} UNKNOWN IMPORTED)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION ${ARMEDGE_${library}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${ARMEDGE_${library}_INCLUDE_DIR})
  endif()
endfunction()

# Of ONNX, only the classes of its file format are needed.
armedge_import_library(ArmEdge::onnx_proto onnx_proto onnx/onnx_pb.h ${LLVM_INSTALL_PREFIX})
# From release 22 on, only protobuf's own package knows what it links.
find_package(Protobuf QUIET CONFIG HINTS ${LLVM_INSTALL_PREFIX})
if(NOT TARGET protobuf::libprotobuf)
  find_package(Protobuf QUIET MODULE)
endif()
if(TARGET ArmEdge::onnx_proto AND TARGET protobuf::libprotobuf)
  set_target_properties(ArmEdge::onnx_proto PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS "ONNX_ML=1;ONNX_NAMESPACE=onnx"
    INTERFACE_LINK_LIBRARIES protobuf::libprotobuf)
else()
  armedge_lacks("ONNX and protobuf" "libonnx-dev libprotobuf-dev")
endif()

if(armedge_missing)
  list(JOIN armedge_missing ", " armedge_missing)
  list(JOIN armedge_packages " " armedge_packages)
  message(FATAL_ERROR "armedge cannot find ${armedge_missing}. On Debian, run scripts/setup or\n"
    "  sudo apt-get install ${armedge_packages}\n"
    "Elsewhere, name the prefix of what you have installed in CMAKE_PREFIX_PATH; see docs/installing.md.")
endif()

# Arm's TOSA serialization library comes in the tosa-tools wheel.
if(NOT TOSA_TOOLS_DIR)
  find_program(ARMEDGE_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin)
  execute_process(
    COMMAND ${ARMEDGE_PYTHON} -c
      "import importlib.util as u; print(*u.find_spec('tosa_tools').submodule_search_locations)"
    OUTPUT_VARIABLE armedge_tosa_tools OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(armedge_tosa_tools)
    file(REAL_PATH ${armedge_tosa_tools} armedge_tosa_tools)
    set(TOSA_TOOLS_DIR ${armedge_tosa_tools} CACHE PATH "The tosa_tools folder of the tosa-tools wheel")
  endif()
endif()
armedge_import_library(ArmEdge::flatbuffers libflatbuffers.a flatbuffers/flatbuffers.h
  ${TOSA_TOOLS_DIR})
armedge_import_library(ArmEdge::tosa_serialization tosa_serialization_lib
  tosa_serialization_lib/tosa_serialization_handler.h ${TOSA_TOOLS_DIR})
if(NOT TARGET ArmEdge::flatbuffers OR NOT TARGET ArmEdge::tosa_serialization)
  message(FATAL_ERROR "armedge cannot find the Python package tosa-tools. Run scripts/setup or\n"
    "  pip install -r requirements/build.txt\n"
    "or set TOSA_TOOLS_DIR to the package's folder.")
endif()
set_property(TARGET ArmEdge::tosa_serialization PROPERTY
  INTERFACE_LINK_LIBRARIES ArmEdge::flatbuffers)
