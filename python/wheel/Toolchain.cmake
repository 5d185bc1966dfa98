# What the default preset does for a developer's build, for one by pip, which knows no presets.

# Clang builds armedge faster than GCC, but a conda environment's libraries need its own compiler.
if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(ARMEDGE_CLANG clang-22)
  find_program(ARMEDGE_CLANGXX clang++-22)
  find_program(ARMEDGE_ANY_COMPILER NAMES c++ g++ clang++)
  if(ARMEDGE_CLANG AND ARMEDGE_CLANGXX AND NOT EXISTS "$ENV{CONDA_PREFIX}/bin/c++")
    set(CMAKE_C_COMPILER ${ARMEDGE_CLANG})
    set(CMAKE_CXX_COMPILER ${ARMEDGE_CLANGXX})
  elseif(NOT ARMEDGE_ANY_COMPILER)
    message(FATAL_ERROR "armedge cannot find a C++ compiler. On Debian, run scripts/setup; "
      "elsewhere, name one in CXX. See docs/installing.md.")
  endif()
endif()

# pip has installed tosa-tools for this Python.
set(ARMEDGE_PYTHON ${Python_EXECUTABLE} CACHE FILEPATH "The Python that has tosa-tools")
