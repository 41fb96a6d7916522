#include "shared/catalog/builtin.h"

#include "shared/interceptors/common/registry.h"
#include "shared/processing/selector.h"

namespace rollway::catalog {
namespace {

std::vector<topology::Option> tls_members() {
  return {
      {"ca", topology::type::watched_file(),
       "PEM certificates to trust. A client without it trusts the system's. A listener with it admits only "
       "clients that these have signed."},
      {"cert", topology::type::watched_file(), "This end's PEM certificate chain. A listener needs one."},
      {"key", topology::type::watched_file(), "The PEM private key of `cert`."},
  };
}

}  // namespace

topology::Option codec_option() {
  return {"codec", topology::type::choice({"raw", "json", "header_and_text"}), "raw",
          "`raw` writes the body alone; `json` writes the fields, and the body as `message`; "
          "`header_and_text` writes Flume's `{key=value, ...} body`."};
}

topology::Option tls_option() {
  return {"tls", topology::type::object("tls", tls_members),
          "Turns TLS on. Changed files are taken up without a restart."};
}

topology::Catalog builtin_catalog() {
  topology::Catalog catalog;
  declare_file_sources(catalog);
  interceptors::declare_interceptors(catalog);
  processing::declare_selectors(catalog);
  declare_storage(catalog);
  declare_kafka(catalog);
  declare_network(catalog);
  declare_graph(catalog);
  return catalog;
}

}  // namespace rollway::catalog
