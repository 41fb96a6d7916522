rollway_library(USES node_net shared_codec LIBS http_parser)
