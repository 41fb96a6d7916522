#include "controller/importers/common/tls.h"

namespace rollway::importers {
namespace {

// The last dot may also belong to a folder or to a variable.
std::string without_extension(const std::string& path) {
  const size_t dot = path.find_last_of("./}");
  return dot != std::string::npos && path[dot] == '.' ? path.substr(0, dot) : path;
}

std::string export_advice(std::string_view what) {
  return fmt::format("Rollway reads PEM, not Java's stores; export {}, as docs/migration.md shows", what);
}

}  // namespace

Json import_authority(const Settings& settings, std::string_view key) {
  const Strings files = settings.texts(key);
  if (files.size() > 1) settings.error_at(key, "only the first is imported; join them in one file");
  return files.empty() ? Json() : Json(files[0]);
}

void import_key_store(const Settings& settings, std::string_view key, Json& tls) {
  const Json store = settings.text(key);
  if (store.is_null()) return;
  const std::string stem = without_extension(store.text());
  tls.set("cert", stem + ".crt");
  tls.set("key", stem + ".key");
  settings.error_at(key, export_advice(fmt::format("the certificate and key to {0}.crt and {0}.key", stem)));
}

void import_trust_store(const Settings& settings, std::string_view key, Json& tls) {
  const Json store = settings.text(key);
  if (store.is_null()) return;
  const std::string path = without_extension(store.text()) + ".pem";
  tls.set("ca", path);
  settings.error_at(key, export_advice("the certificates to " + path));
}

}  // namespace rollway::importers
