rollway_library(USES shared_event shared_json LIBS rapidjson)
