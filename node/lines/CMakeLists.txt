rollway_library(USES node_net shared_text)
