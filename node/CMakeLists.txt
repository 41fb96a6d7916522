rollway_library(node PROGRAM rollwayd LIBS asio cli11 crypto llhttp protozero rdkafka ssl)
