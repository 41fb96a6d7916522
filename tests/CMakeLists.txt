# tests/shared/json/*.cc becomes test_shared_json, linked to shared_json alone, so a folder that uses
# more than it declares fails to link. A test that needs more names it in a links.cmake beside it.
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

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true shared/* node/* controller/*)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    continue()
  endif()
  rollway_folder_name(${folder} name)
  string(REGEX REPLACE "^tests_" "" subject ${name})
  set(links "")
  include(${folder}/links.cmake OPTIONAL)
  add_executable(test_${subject} ${sources})
  rollway_compile_as_test(test_${subject})
  target_link_libraries(test_${subject} PRIVATE ${subject} ${links} GTest::gtest_main)
  add_test(NAME ${subject} COMMAND test_${subject} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
