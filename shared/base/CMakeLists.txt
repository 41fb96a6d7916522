rollway_library(LIBS spdlog crypto xxhash)
set_property(SOURCE release.cc PROPERTY COMPILE_DEFINITIONS ROLLWAY_RELEASE="${PROJECT_VERSION}")
