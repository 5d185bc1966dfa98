# The functions that declare armedge's libraries, tools and generated files.

find_program(ARMEDGE_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

# Only the shared MLIR and LLVM are linked: a static component would put a
# second MLIR into the plugin.
add_library(ArmEdgeHeaders INTERFACE)
target_include_directories(ArmEdgeHeaders INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(ArmEdgeHeaders SYSTEM INTERFACE
  ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_link_libraries(ArmEdgeHeaders INTERFACE MLIR LLVM Threads::Threads)
target_compile_features(ArmEdgeHeaders INTERFACE cxx_std_20)
install(TARGETS ArmEdgeHeaders EXPORT ArmEdgeTargets)

# Fused multiply-adds would make results differ between compilers.
# -fPIC is spelled out because executables share the precompiled header.
# With it GCC inlines no public function, unless told that none is replaced.
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-sign-compare
  -Wno-missing-field-initializers -ffp-contract=off -fPIC
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>"
  $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)

# One precompiled header of upstream's headers serves every target.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(ArmEdgePrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(ArmEdgePrecompiled PRIVATE ArmEdgeHeaders)
target_precompile_headers(ArmEdgePrecompiled PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/Algorithm.h
  <llvm/ADT/StringExtras.h>
  <llvm/ADT/StringSet.h>
  <llvm/ADT/StringSwitch.h>
  <llvm/ADT/TypeSwitch.h>
  <llvm/Support/FileSystem.h>
  <llvm/Support/FormatVariadic.h>
  <llvm/Support/JSON.h>
  <llvm/Support/MemoryBuffer.h>
  <llvm/Support/Parallel.h>
  <llvm/Support/Path.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/Quant/IR/Quant.h>
  <mlir/Dialect/Quant/IR/QuantTypes.h>
  <mlir/Dialect/Tosa/IR/TosaOps.h>
  <mlir/Dialect/Utils/IndexingUtils.h>
  <mlir/IR/BuiltinOps.h>
  <mlir/IR/DialectResourceBlobManager.h>
  <mlir/IR/IRMapping.h>
  <mlir/IR/PatternMatch.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/GreedyPatternRewriteDriver.h>)

add_custom_target(ArmEdgeGenerated)

# armedge_tablegen(FILE.td OUTPUT FLAG...) generates OUTPUT beside FILE's headers.
function(armedge_tablegen source output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${path}
    COMMAND ${ARMEDGE_TBLGEN} ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR}/include
      ${CMAKE_CURRENT_SOURCE_DIR}/${source} --write-if-changed -o ${path} -d ${path}.d
    DEPENDS ${source}
    DEPFILE ${path}.d
    COMMENT "Generating ${output}")
  string(MAKE_C_IDENTIFIER "Generate_${output}" target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(ArmEdgeGenerated ${target})
endfunction()

function(armedge_configure_target name)
  target_link_libraries(${name} PUBLIC ArmEdgeHeaders)
  target_precompile_headers(${name} REUSE_FROM ArmEdgePrecompiled)
  set_target_properties(${name} PROPERTIES DEFINE_SYMBOL "")
  add_dependencies(${name} ArmEdgeGenerated)
endfunction()

# armedge_library(NAME SOURCE... [PUBLIC LIB...] [PRIVATE LIB...])
# builds, installs and exports a library.
function(armedge_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  armedge_configure_target(${name})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  install(TARGETS ${name} EXPORT ArmEdgeTargets)
endfunction()

# armedge_highway_sources(NAME SOURCE...) adds files that Highway includes once for each instruction set.
function(armedge_highway_sources name)
  target_sources(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE hwy::hwy)
  # The sets below AVX2 are not worth their time in the build, and vectors of an unknown size cannot be kept in arrays.
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
endfunction()

# armedge_tool(NAME SOURCE... PRIVATE LIB...) builds and installs a command.
function(armedge_tool name)
  cmake_parse_arguments(ARG "" "" "PRIVATE" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  armedge_configure_target(${name})
  target_link_libraries(${name} PRIVATE ${ARG_PRIVATE})
  install(TARGETS ${name} EXPORT ArmEdgeTargets)
endfunction()
