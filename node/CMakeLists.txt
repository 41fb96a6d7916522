rollway_library(node PROGRAM rollwayd LIBS asio cli11 crypto llhttp protozero rdkafka ssl)

# The kernel maps code 64 KiB at a time. These folders hold what every node runs, even when idle, so they are linked side
# by side. Scattered among the components that a node does not use, they would keep more pages resident.
target_sources(rollwayd PRIVATE
  "$<FILTER:$<TARGET_OBJECTS:node>,INCLUDE,/node\\.dir/[./]*(channels|fleet|main|pipeline|runtime|sources/files|storage)/>"
  "$<FILTER:$<TARGET_OBJECTS:shared>,INCLUDE,/shared\\.dir/[./]*(base|event|json|log|zookeeper)/>")

if(patched_rdkafka AND NOT ROLLWAY_SANITIZE)
  add_library(no_mock_cluster OBJECT ${PROJECT_SOURCE_DIR}/ops/cmake/no_mock_cluster.c)
  target_link_libraries(rollwayd PRIVATE no_mock_cluster)
endif()
