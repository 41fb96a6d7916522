# Each folder of tests is one program: tests/shared/json/*.cc becomes test_shared_json.
find_package(GTest REQUIRED)
rollway_precompile(precompiled_tests -O0)
target_link_libraries(precompiled_tests PRIVATE GTest::gtest)

# Test bodies run once: optimising them only lengthens the build.
function(rollway_compile_as_test target)
  target_compile_options(${target} PRIVATE -O0)
  target_precompile_headers(${target} REUSE_FROM precompiled_tests)
endfunction()

add_subdirectory(fuzz)

# Tells the linters how the example plugins compile. A test builds them, outside the tree.
file(GLOB plugins ${PROJECT_SOURCE_DIR}/ops/plugins/*.c)
add_library(example_plugins OBJECT EXCLUDE_FROM_ALL ${plugins})
target_include_directories(example_plugins PRIVATE ${PROJECT_SOURCE_DIR}/schemas)

file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} shared/*.cc node/*.cc controller/*.cc)
list(TRANSFORM folders REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources ${folder}/*.cc)
  string(REPLACE / _ name ${folder})
  string(REGEX MATCH "^[a-z]+" library ${folder})
  add_executable(test_${name} ${sources})
  rollway_compile_as_test(test_${name})
  target_link_libraries(test_${name} PRIVATE ${library} GTest::gtest_main)
  if(library STREQUAL node)
    target_link_libraries(test_${name} PRIVATE lib::rdkafka lib::zlib)
  endif()
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
