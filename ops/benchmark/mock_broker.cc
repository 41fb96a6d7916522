// mock_broker TOPIC: librdkafka's mock cluster, as one broker with one partition. It takes little CPU from
// the program that is measured. Prints its loopback address, and runs until it is killed.

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <unistd.h>

#include <array>
#include <cstdio>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: mock_broker TOPIC\n", stderr);
    return 2;
  }
  std::array<char, 512> error{};
  rd_kafka_conf_t* settings = rd_kafka_conf_new();
  rd_kafka_conf_set(settings, "log_level", "3", error.data(), error.size());
  rd_kafka_t* owner = rd_kafka_new(RD_KAFKA_PRODUCER, settings, error.data(), error.size());
  rd_kafka_mock_cluster_t* cluster = owner ? rd_kafka_mock_cluster_new(owner, 1) : nullptr;
  if (!cluster || rd_kafka_mock_topic_create(cluster, argv[1], 1, 1) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    std::fprintf(stderr, "cannot start the mock cluster: %s\n", error.data());
    return 1;
  }
  std::puts(rd_kafka_mock_cluster_bootstraps(cluster));
  std::fflush(stdout);
  ::pause();
}
