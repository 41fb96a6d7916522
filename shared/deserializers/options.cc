#include "shared/deserializers/options.h"

#include "shared/deserializers/encoding.h"

namespace rollway::deserializers {

void declare_deserializers(topology::Catalog& catalog) {
  constexpr auto kKind = topology::ComponentKind::kDeserializer;
  catalog.add(topology::declare<LineOptions>(kKind, "One record for each line, without its LF or CRLF."));
  catalog.add(topology::declare<ContainerOptions>(
      kKind, "Unwraps CRI and Docker JSON log files, and joins the fragments of each stream."));
  catalog.add(topology::declare<AvroOptions>(
      kKind, "One event for each record of an Avro container file, with its binary encoding as the body."));
  catalog.add(topology::declare<PluginOptions>(
      kKind, "A deserializer from the node's `--plugin-dir`. Its name alone may also stand as the `type`."));
}

void ReadingOptions::check(const topology::Findings& findings) const {
  if (const std::string& type = topology::type_of(deserializer);
      type != LineOptions::kType && type != ContainerOptions::kType) {
    const std::string message = fmt::format("the {} deserializer does not read lines; remove this", type);
    if (encoding) findings.error("encoding", message);
    if (multiline) findings.error("multiline", message);
  }
  if (encoding) findings.check("encoding", [&] { Encoding{*encoding}; });
  if (!multiline) return;
  if (multiline->preset.has_value() + multiline->start.has_value() + multiline->pattern.has_value() != 1) {
    findings.error("multiline", R"(give exactly one of "preset", "start" and "pattern")");
  } else if (!multiline->pattern &&
             (multiline->negate || multiline->match != MultilineOptions::Match::kAfter)) {
    findings.error("multiline", R"("negate" and "match" apply only to "pattern"; remove them)");
  }
}

}  // namespace rollway::deserializers
