#include "shared/deserializers/reader_factory.h"

#include "shared/base/error.h"
#include "shared/deserializers/format.h"
#include "shared/plugin/plugin.h"

namespace rollway::deserializers {
namespace {

std::optional<FieldPath> field_named(const Json& option) {
  return option.is_null() ? std::nullopt : std::optional(FieldPath(option.text()));
}

std::shared_ptr<const FieldNames> fields_of(const Json& source) {
  const Json& deserializer = source["deserializer"];
  FieldNames names{field_named(source["path_field"]),         field_named(source["name_field"]),
                   field_named(source["offset_field"]),       field_named(source["flags_field"]),
                   field_named(deserializer["stream_field"]), field_named(deserializer["time_field"]),
                   field_named(deserializer["schema_field"])};
  if (!names.schema && deserializer.has("schema")) {
    names.schema.emplace(R"(flume\.avro\.schema\.)" + deserializer["schema"].text());
  }
  return std::make_shared<const FieldNames>(std::move(names));
}

template <typename Make>
void for_option(std::string_view option, const Make& make) {
  try {
    make();
  } catch (const Error& error) {
    throw Error("{}: {}", option, error.what());
  }
}

}  // namespace

ReaderFactory::ReaderFactory(const Json& source, const std::string& plugin_dir)
    : format_(std::make_unique<Format>()) {
  Format& format = *format_;
  format.max_record = source["max_record"].integer();
  format.fields = fields_of(source);
  if (source.has("encoding"))
    for_option("encoding", [&] { format.encoding.emplace(source["encoding"].text()); });
  if (source.has("multiline"))
    for_option("multiline", [&] { format.multiline.emplace(source["multiline"]); });

  const Json& deserializer = source["deserializer"];
  const std::string& type = deserializer["type"].text();
  if (type == "container") {
    format.kind = Format::Kind::kContainer;
    const std::string& stream = deserializer["stream"].text();
    if (stream != "all") format.only_stream = stream == "stdout" ? kStdout : kStderr;
  } else if (type == "avro") {
    format.kind = Format::Kind::kAvro;
    format.has_literal_schema = deserializer["schema"].text() == "literal";
  } else if (type == "plugin") {
    format.kind = Format::Kind::kPlugin;
    try {
      const plugin::Plugin plugin(plugin::Plugin::Role::kDeserializer, plugin_dir,
                                  deserializer["name"].text(), deserializer["options"]);
      format.plugin = std::bind_front(&plugin::Plugin::deserialize, plugin);
    } catch (const Error& error) {
      throw error.at("deserializer");
    }
  }
}

ReaderFactory::~ReaderFactory() = default;

std::unique_ptr<Reader> ReaderFactory::open(const Checkpoint& from) {
  if (format_->kind == Format::Kind::kAvro) return open_avro(*format_, from);
  if (format_->kind == Format::Kind::kPlugin) return open_plugin(*format_, from);
  return open_lines(*format_, from);
}

bool ReaderFactory::has_plain_newlines() const {
  const bool has_lines = format_->kind == Format::Kind::kLine || format_->kind == Format::Kind::kContainer;
  return has_lines && (!format_->encoding || format_->encoding->newline(false) == "\n");
}

size_t ReaderFactory::text_unit() const {
  if (format_->kind != Format::Kind::kLine && format_->kind != Format::Kind::kContainer) return 0;
  return format_->encoding ? format_->encoding->newline(false).size() : 1;
}

void ReaderFactory::check_start(std::string_view start, const std::string& path) const {
  if (text_unit() == 0) return;
  const std::string fault = check_bom(*format_, start);
  if (!fault.empty()) throw Error("{} is not read: {}", path, fault);
}

void ReaderFactory::report(status::Source& status) const { status.reading = format_->counts; }

}  // namespace rollway::deserializers
