# Each of shared/, node/ and controller/ is one static library of all its sources. ops/lint checks which
# folder may include which.

# rollway_precompile(NAME OPTIONS...): compiles ops/cmake/NAME.h once, for other targets to reuse.
function(rollway_precompile name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.cc CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cc)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE lib::fmt)
  target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/ops/cmake/${name}.h)
endfunction()

rollway_precompile(precompiled)

# rollway_library(NAME [PROGRAM name] LIBS third-party...), in the folder NAME.
# With PROGRAM, the library uses `shared`, and main/main.cc becomes that executable.
function(rollway_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" PROGRAM LIBS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main/main\\.cc$")
  list(TRANSFORM arg_LIBS PREPEND lib::)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC lib::fmt PRIVATE ${arg_LIBS})
  target_precompile_headers(${name} REUSE_FROM precompiled)

  # These do next to no work for each event of a running node. -O1 compiles a quarter faster, and makes less code.
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    if(path MATCHES "^(controller|shared/(catalog|crypto|fleet|topology|zookeeper)|node/(admin|commands|fleet|main))/"
       OR path MATCHES "^node/(rehearsal/|protocols/aws/|sinks/(s3|hdfs)/|sinks/.*(dry_run|probe))")
      set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
    endif()
  endforeach()

  if(arg_PROGRAM)
    target_link_libraries(${name} PUBLIC shared)
    add_executable(${arg_PROGRAM} main/main.cc)
    target_link_libraries(${arg_PROGRAM} PRIVATE ${name} ${arg_LIBS})
    target_precompile_headers(${arg_PROGRAM} REUSE_FROM precompiled)
  endif()
endfunction()
