rollway_library(shared LIBS
  absl_time bzip2 crypto deflate libyaml lz4 lzma maxminddb pcre2 rapidjson snappy sodium spdlog ssl xxhash zlib
  zookeeper zstd)
target_link_libraries(shared PRIVATE ${CMAKE_DL_LIBS})
set_property(SOURCE base/release.cc PROPERTY COMPILE_DEFINITIONS ROLLWAY_RELEASE="${PROJECT_VERSION}")

# So that a new source or sink needs only its line in catalog/components.def.
file(GLOB declarations CONFIGURE_DEPENDS catalog/sources/*.h catalog/sinks/*.h)
list(TRANSFORM declarations REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" declarations ${declarations})
file(CONFIGURE OUTPUT catalog_declarations.h CONTENT "${declarations}")
set_property(SOURCE catalog/builtin.cc PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
