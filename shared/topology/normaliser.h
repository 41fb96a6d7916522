#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/topology/topology.h"

namespace rollway::topology {

// A name, a field or a path that an option holds, for the checks that span components.
struct Mention {
  Type::Form form;
  std::string text;
  std::string path;
  Location location;
  std::optional<size_t> offset;  // of a field within an expression
};

std::vector<std::string> keys_of(const Json& object);

// Checks written JSON against its declared type and returns its normal form. It continues after an error,
// leaving null in place of the value, so that one run finds all the errors.
class Normaliser {
 public:
  // `document` is the text that the JSON was parsed from.
  Normaliser(const Catalog& catalog, const Resolver& resolver, std::string_view document)
      : catalog_(catalog), resolver_(resolver), document_(document) {}

  Json value(const Json& written, const Type& type, const std::string& path);

  void error(Location location, std::string path, std::string message);
  void warning(Location location, std::string path, std::string message);
  bool is_full() const;  // whether it has stopped because of too many errors

  // Where exactly it was written. This reads through the document.
  Location location_of(const Mention& mention) const;

  size_t error_count() const { return errors_; }
  const std::vector<Mention>& mentions() const { return mentions_; }
  std::vector<Diagnostic> take_diagnostics();

 private:
  // `also` are further keys that are allowed, and that the caller handles.
  Json options(const Json& written, const std::vector<Option>& declared, const std::string& path,
               const std::vector<std::string>& also = {});
  Json scalar(const Json& written, const Type& type, const std::string& path);
  void expression(const Json& written, const std::string& source, const std::string& path);
  Location locate_in(const Json& written, size_t offset) const;
  Json list(const Json& written, const Type& element, const std::string& path);
  Json map(const Json& written, const Type& type, const std::string& path);
  Json component(const Json& written, ComponentKind kind, const std::string& path);
  Json unknown_component(const Json& written, ComponentKind kind, const std::string& path);
  void check(const Declaration& declaration, const Json& written, const Json& normal,
             const std::string& path);
  std::vector<const JsonMember*> distinct_members(const Json& written, const std::string& path);

  const Catalog& catalog_;
  const Resolver& resolver_;
  std::string_view document_;
  std::vector<Diagnostic> diagnostics_;
  std::vector<Mention> mentions_;
  size_t errors_ = 0;
  size_t unresolved_ = 0;
};

}  // namespace rollway::topology
