// Stands in for librdkafka's mock cluster in rollwayd. The library refers to it for a property that no
// topology can set, and it would add 200 kB to the program.

#include <stddef.h>

void* rd_kafka_mock_cluster_new(void) { return NULL; }
void rd_kafka_mock_cluster_destroy(void) {}
const char* rd_kafka_mock_cluster_bootstraps(void) { return ""; }
int rd_kafka_mock_broker_set_rtt(void) { return 0; }
int unittest_mock_cluster(void) { return 0; }
