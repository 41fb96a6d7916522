rollway_library(controller PROGRAM rollwayctl LIBS cli11 httplib yaml)

# The files of the page go into the program as they are, each as a raw string.
file(GLOB files CONFIGURE_DEPENDS commands/ui/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
set(entries "")
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(READ ${file} content)
  string(APPEND entries "{\"/${name}\", R\"page(${content})page\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.cc @ONLY CONTENT [[
#include "controller/commands/ui/website.h"
std::map<std::string, std::string_view> rollway::commands::page_files() { return {@entries@}; }
]])
target_sources(controller PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.cc)
