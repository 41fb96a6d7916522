#pragma once

#include "shared/codec/codec.h"
#include "shared/topology/options.h"

namespace rollway::catalog {

struct CodecOption : topology::Options {
  codec::Codec::Form form =
      option("codec", Type::choice<codec::Codec::Form>({"raw", "json", "header_and_text"}), "raw",
             "`raw` writes the body alone; `json` writes the fields, and the body as `message`; "
             "`header_and_text` writes Flume's `{key=value, ...} body`.");
};

}  // namespace rollway::catalog
