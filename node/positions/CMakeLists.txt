rollway_library(USES node_runtime shared_reading LIBS bzip2 lz4 lzma zlib zstd)
