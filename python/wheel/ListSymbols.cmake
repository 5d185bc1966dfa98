# cmake -DNM=... -DOBJECTS=... -P ListSymbols.cmake
#
# Writes two files for the linker of the wheel's library. Used.ld makes it take from the archives what the objects call,
# and Exported.map hides all that they do not name, so that the rest can be dropped and meets no other LLVM in a process.

function(list_symbols result)
  execute_process(COMMAND ${NM} --extern-only --portability ${ARGN} ${OBJECTS}
    OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "\n[A-Za-z0-9_]+ " symbols "${table}")
  list(TRANSFORM symbols STRIP)
  list(REMOVE_DUPLICATES symbols)
  # The interpreter and nanobind define these.
  list(FILTER symbols EXCLUDE REGEX "^_?Py|^_Z[A-Z]*8nanobind")
  set(${result} "${symbols}" PARENT_SCOPE)
endfunction()

list_symbols(used --undefined-only)
list(JOIN used "\n" used)
file(WRITE Used.ld "EXTERN(\n${used}\n)\n")

# What both sides define, such as the static variable of an inline function, must be one object too.
list_symbols(named)
file(WRITE Exported.map "ARMEDGE {\nglobal: ${named};\nlocal: *;\n};\n")
