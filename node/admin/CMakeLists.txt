rollway_library(USES node_graph node_http node_net LIBS crypto)
