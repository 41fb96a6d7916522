# Programs that only ops/bench runs.

add_executable(mock_broker mock_broker.cc)
target_link_libraries(mock_broker PRIVATE lib::rdkafka)

add_executable(bare_loop bare_loop.cc)
target_link_libraries(bare_loop PRIVATE lib::rdkafka lib::pcre2 shared)

add_custom_target(bench_helpers DEPENDS mock_broker bare_loop)
