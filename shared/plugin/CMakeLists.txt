rollway_library(USES shared_codec shared_event)
target_link_libraries(shared_plugin PRIVATE ${CMAKE_DL_LIBS})
