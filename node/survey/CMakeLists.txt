rollway_library(USES node_positions)
