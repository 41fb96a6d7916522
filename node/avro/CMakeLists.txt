rollway_library(USES node_net shared_codec shared_wire LIBS crypto)
