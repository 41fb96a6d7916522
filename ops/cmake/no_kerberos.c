// Stands in for Cyrus SASL, which the system's librdkafka uses for Kerberos alone and no topology can ask
// for. The real library would load every SASL module of the machine into each node that starts a Kafka
// client.

enum { kOk = 0, kNoMechanism = -4 };

int sasl_client_init(void) { return kOk; }
int sasl_client_new(void) { return kNoMechanism; }
int sasl_client_start(void) { return kNoMechanism; }
int sasl_client_step(void) { return kNoMechanism; }
int sasl_getprop(void) { return kNoMechanism; }
int sasl_listmech(void) { return kNoMechanism; }
void sasl_dispose(void) {}
const char* sasl_errstring(void) { return "this build has no Kerberos"; }
const char* sasl_errdetail(void) { return sasl_errstring(); }
