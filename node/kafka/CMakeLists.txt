rollway_library(USES node_net node_runtime node_storage shared_catalog shared_codec shared_text LIBS crypto rdkafka)
