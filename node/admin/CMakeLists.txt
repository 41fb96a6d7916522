rollway_library(USES node_http node_net)
