rollway_library(USES node_runtime shared_reading LIBS zlib)
