rollway_library(USES shared_fleet)
