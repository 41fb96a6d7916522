#include "controller/model/versions/document.h"

#include <sys/stat.h>

#include "controller/console/output.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/bom.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/catalog/builtin.h"

namespace rollway::model {
namespace {

void find_passwords(const Json& json, const std::string& path,
                    std::vector<topology::Diagnostic>& diagnostics) {
  for (size_t i = 0; i < json.items().size(); ++i)
    find_passwords(json.items()[i], fmt::format("{}[{}]", path, i), diagnostics);
  for (const auto& [key, value, location] : json.members()) {
    const std::string inner = path.empty() ? key : fmt::format("{}.{}", path, key);
    const std::string name = lower(key);
    const bool is_secret = name.ends_with("password") || name.ends_with("secret") ||
                           name.ends_with("token") || name == "secret_access_key";
    if (is_secret && !value.text().empty() && value.text().find("${") == std::string::npos) {
      diagnostics.push_back({false, value.location, inner,
                             "a literal password is stored in ZooKeeper and on every node; write "
                             "\"${file:PATH}\" or \"${env:NAME}\""});
    }
    find_passwords(value, inner, diagnostics);
  }
}

}  // namespace

const topology::Catalog& catalog() {
  static const topology::Catalog kCatalog = catalog::builtin_catalog();
  return kCatalog;
}

std::string read_topology_file(const std::string& path) {
  std::string text = replace_all(read_file(path, topology::kMaxTopologySize), "\r\n", "\n");
  if (text.starts_with(kBom)) text.erase(0, kBom.size());
  return text;
}

topology::Validation validate(const std::string& text) {
  topology::Validation validation = topology::validate_topology(text, catalog());
  if (validation.topology) find_passwords(Json::parse(text), "", validation.diagnostics);
  return validation;
}

std::vector<Document> load_files(const std::vector<std::string>& paths) {
  std::vector<Document> documents;
  std::vector<std::string> invalid;
  for (const std::string& path : paths) {
    const std::string text = read_topology_file(path);
    topology::Validation validation = validate(text);
    for (const topology::Diagnostic& diagnostic : validation.diagnostics)
      console::print(diagnostic.describe(path) + "\n", stderr);
    if (!validation.topology) {
      invalid.push_back(path);
      continue;
    }
    for (const Document& other : documents) {
      if (other.topology.name != validation.topology->name) continue;
      throw Error("{} and {} are both named {}; give one of them", other.origin, path,
                  quote(other.topology.name));
    }
    // A record must be UTF-8, so other bytes, which only a comment can hold, are replaced.
    documents.push_back({path, Json::parse(Json(text).dump()).text(), std::move(*validation.topology)});
  }
  if (!invalid.empty())
    throw Error("{} {} not valid", console::some_of(invalid), invalid.size() == 1 ? "is" : "are");
  return documents;
}

Document load_version(fleet::Store& store, const std::string& topology, const fleet::VersionRef& version) {
  Document document{
      console::version_name(topology, version.number), store.text(topology, version), {}, version.number};
  try {
    document.topology = topology::parse_topology(document.text, catalog());
  } catch (const Error& error) {
    throw Error("this release of rollwayctl cannot read {}: {}", document.origin, error.what());
  }
  return document;
}

Document load_file_or_version(console::Call& call, const std::string& operand) {
  struct stat facts{};
  const bool is_file = ::stat(operand.c_str(), &facts) == 0 && !S_ISDIR(facts.st_mode);
  if (is_file || operand.find('/') != std::string::npos || operand.ends_with(".json"))
    return load_files({operand}).front();
  const VersionName name = VersionName::parse(operand);
  return load_version(call.store(), name.topology, find_version(call.store(), name));
}

}  // namespace rollway::model
