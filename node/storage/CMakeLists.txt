rollway_library(USES node_runtime shared_wire)
