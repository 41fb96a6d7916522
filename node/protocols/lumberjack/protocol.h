#pragma once

#include "shared/wire/bytes.h"

// The protocol of Beats and Logstash. A frame is a version ('1' or '2'), a type, and big-endian numbers.
// A client sends a window: 'W' with a count, then that many events ('J' or 'D'), each with a sequence
// number, bare or inside compressed 'C' frames. The server answers 'A' with a sequence number, or 0 for
// "wait".
namespace rollway::protocols::lumberjack {}
