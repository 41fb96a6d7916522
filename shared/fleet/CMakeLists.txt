rollway_library(USES shared_base shared_json shared_zookeeper LIBS crypto)
