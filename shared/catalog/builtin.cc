#include "shared/catalog/builtin.h"

#include "shared/processing/processor.h"

namespace rollway {
namespace {

std::vector<Option> tls_members() {
  return {
      {"ca", type::watched_file(),
       "PEM certificates to trust. A client without it trusts the system's. A listener with it admits only "
       "clients that these have signed."},
      {"cert", type::watched_file(), "This end's PEM certificate chain. A listener needs one."},
      {"key", type::watched_file(), "The PEM private key of `cert`."},
  };
}

}  // namespace

Option codec_option() {
  return {"codec", type::choice({"raw", "json", "header_and_text"}), "raw",
          "`raw` writes the body alone; `json` writes the fields, and the body as `message`; "
          "`header_and_text` writes Flume's `{key=value, ...} body`."};
}

Option tls_option() {
  return {"tls", type::object("tls", tls_members),
          "Turns TLS on. Changed files are taken up without a restart."};
}

Catalog builtin_catalog() {
  Catalog catalog;
  declare_file_sources(catalog);
  declare_processing(catalog);
  declare_storage(catalog);
  declare_kafka(catalog);
  declare_network(catalog);
  declare_graph(catalog);
  return catalog;
}

}  // namespace rollway
