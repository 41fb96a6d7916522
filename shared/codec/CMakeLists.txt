rollway_library(USES shared_event shared_json shared_wire LIBS rapidjson)
