set(links lib::rdkafka)
