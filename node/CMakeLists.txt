rollway_library(node PROGRAM rollwayd LIBS asio cli11 crypto http_parser rdkafka ssl)
