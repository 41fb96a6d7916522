rollway_library(USES controller_plan)
