/* A deserializer for records that each follow their length, a big-endian number of `width` bytes.
 *
 *   cc -shared -fPIC -O2 -I schemas ops/plugins/length_prefixed.c -o PLUGIN_DIR/length_prefixed.so
 *
 *   "deserializer": {"type": "plugin", "name": "length_prefixed", "options": {"width": 2}}
 */
#include <stdlib.h>

#include "rollway_plugin.h"

struct state {
  const struct rollway_host* host;
  size_t width;
};

static const char* create(const struct rollway_host* host, struct rollway_call* call, void** out) {
  const struct rollway_bytes width = host->option(call, "width");
  if (width.data != NULL && (width.size != 1 || width.data[0] < '1' || width.data[0] > '4')) {
    return "\"width\" must be 1, 2, 3 or 4";
  }
  struct state* state = malloc(sizeof *state);
  if (state == NULL) return "out of memory";
  state->host = host;
  state->width = width.data != NULL ? (size_t)(width.data[0] - '0') : 4;
  *out = state;
  return NULL;
}

static const char* deserialize(const void* opaque, struct rollway_call* call, struct rollway_bytes bytes,
                               uint64_t offset, int at_end, size_t* used) {
  const struct state* state = opaque;
  (void)offset;
  (void)at_end;
  if (bytes.size < state->width) return NULL;
  size_t length = 0;
  for (size_t i = 0; i < state->width; ++i) length = length << 8 | (unsigned char)bytes.data[i];
  if (bytes.size - state->width < length) return NULL;

  state->host->emit(call, bytes.data + state->width, length);
  *used = state->width + length;
  return NULL;
}

const struct rollway_plugin rollway_plugin = {
    .version = ROLLWAY_PLUGIN_VERSION,
    .create = create,
    .destroy = free,
    .deserialize = deserialize,
};
