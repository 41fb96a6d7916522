rollway_library(USES node_net shared_codec shared_reading LIBS http_parser)
