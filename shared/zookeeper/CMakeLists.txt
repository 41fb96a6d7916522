rollway_library(USES shared_base LIBS zookeeper)
