rollway_library(USES shared_base LIBS httplib)
