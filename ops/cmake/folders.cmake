# One target for each source folder, named after it: shared/json is shared_json.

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
  if(arg_PROGRAM)
    add_executable(${arg_PROGRAM} main.cc)
    target_link_libraries(${arg_PROGRAM} PRIVATE ${name} ${arg_LIBS})
  endif()
endfunction()
