rollway_library(USES node_runtime LIBS ssl zlib)
