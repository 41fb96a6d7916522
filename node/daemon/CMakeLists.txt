rollway_library(USES node_backlog node_files node_fleet node_graph node_kafka node_outputs node_relay shared_catalog LIBS cli11 PROGRAM rollwayd)
