rollway_library(USES node_graph node_kafka shared_catalog LIBS cli11 PROGRAM rollwayd)
