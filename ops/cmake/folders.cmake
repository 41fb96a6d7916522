# One target for each source folder, named after it: shared/json is shared_json.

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

# Adds every subfolder of PARENT that has a CMakeLists.txt.
function(rollway_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

function(rollway_folder_name folder out)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${folder})
  string(REPLACE / _ name ${name})
  set(${out} ${name} PARENT_SCOPE)
endfunction()

# rollway_library([USES folder targets...] [LIBS third-party...] [PROGRAM name])
# Makes a library of the folder's sources. With PROGRAM, its main.cc becomes that executable.
function(rollway_library)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" PROGRAM "USES;LIBS")
  rollway_folder_name(${CMAKE_CURRENT_SOURCE_DIR} name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  list(TRANSFORM arg_LIBS PREPEND lib::)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES} lib::fmt PRIVATE ${arg_LIBS})
  target_precompile_headers(${name} REUSE_FROM precompiled)
  # No event passes through these folders on a node, and -O1 compiles a quarter faster.
  if(name MATCHES "^(controller_.*|shared_(catalog|fleet|zookeeper)|node_(backlog|fleet))$")
    target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  if(arg_PROGRAM)
    add_executable(${arg_PROGRAM} main.cc)
    target_link_libraries(${arg_PROGRAM} PRIVATE ${name} ${arg_LIBS})
    target_precompile_headers(${arg_PROGRAM} REUSE_FROM precompiled)
  endif()
endfunction()
