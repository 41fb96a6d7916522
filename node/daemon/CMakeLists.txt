rollway_library(USES node_admin node_backlog node_files node_fleet node_graph node_kafka node_outputs node_relay
  node_avro node_http node_lines node_lumberjack shared_catalog LIBS cli11 PROGRAM rollwayd)
