rollway_library(USES shared_base shared_json shared_event shared_plugin shared_text LIBS rapidjson snappy zlib zstd)
