rollway_library(shared LIBS absl_time bzip2 crypto lz4 lzma pcre2 rapidjson snappy spdlog xxhash zlib zookeeper zstd)
target_link_libraries(shared PRIVATE ${CMAKE_DL_LIBS})
set_property(SOURCE base/release.cc PROPERTY COMPILE_DEFINITIONS ROLLWAY_RELEASE="${PROJECT_VERSION}")
