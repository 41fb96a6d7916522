/* An interceptor that zeroes the host part of an IP address: all but its /24, or for IPv6 its /48.
 *
 *   cc -shared -fPIC -O2 -I schemas ops/plugins/anonymise_ip.c -o PLUGIN_DIR/anonymise_ip.so
 *
 *   {"type": "plugin", "name": "anonymise_ip", "options": {"field": "clientip"}, "on_error": "drop"}
 */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "rollway_plugin.h"

struct state {
  const struct rollway_host* host;
  const struct rollway_field* field;
};

static const char* create(const struct rollway_host* host, struct rollway_call* call, void** out) {
  const struct rollway_bytes name = host->option(call, "field");
  if (name.data == NULL) return "add \"field\": the field that holds the address";
  struct state* state = malloc(sizeof *state);
  if (state == NULL) return "out of memory";
  state->host = host;
  state->field = host->field(call, name.data, name.size);
  *out = state;
  return NULL;
}

static const char* intercept(const void* opaque, struct rollway_call* call) {
  const struct state* state = opaque;
  const struct rollway_bytes value = state->host->get(call, state->field);
  if (value.data == NULL) return NULL;

  char text[INET6_ADDRSTRLEN] = "";
  unsigned char address[16];
  if (value.size < sizeof text) memcpy(text, value.data, value.size);
  const int family = strchr(text, ':') != NULL ? AF_INET6 : AF_INET;
  if (inet_pton(family, text, address) != 1) return "the value is not an IP address";

  const size_t kept = family == AF_INET6 ? 6 : 3;
  memset(address + kept, 0, sizeof address - kept);
  inet_ntop(family, address, text, sizeof text);
  state->host->set_text(call, state->field, text, strlen(text));
  return NULL;
}

const struct rollway_plugin rollway_plugin = {
    .version = ROLLWAY_PLUGIN_VERSION,
    .create = create,
    .destroy = free,
    .intercept = intercept,
};
