#include "shared/enrichment/yaml_records.h"

#include <yaml.h>

#include <new>

#include "shared/base/error.h"

namespace rollway::enrichment {
namespace {

// Owns libyaml's parser and its current event.
class EventReader {
 public:
  explicit EventReader(std::string_view text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(
        &parser_, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()), text.size());
  }
  ~EventReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }
  EventReader(const EventReader&) = delete;
  EventReader& operator=(const EventReader&) = delete;

  // Moves to the next event. It returns true for `wanted`, false for `end`, and otherwise throws Error.
  bool next(yaml_event_type_t wanted, const char* expected, std::optional<yaml_event_type_t> end = {}) {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) {
      if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
      if (parser_.error == YAML_READER_ERROR)
        throw Error("byte {}: this is not YAML: {}", parser_.problem_offset, parser_.problem);
      throw Error("line {}: this is not YAML: {}", parser_.problem_mark.line + 1, parser_.problem);
    }
    if (event_.type != wanted && event_.type != end) throw Error("line {}: expected {}", line(), expected);
    return event_.type == wanted;
  }

  size_t line() const { return event_.start_mark.line + 1; }
  std::string scalar() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

 private:
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

YamlRecord read_record(EventReader& reader) {
  YamlRecord record{reader.line()};
  while (reader.next(YAML_SCALAR_EVENT, "a key", YAML_MAPPING_END_EVENT)) {
    const std::string key = reader.scalar();
    reader.next(YAML_SCALAR_EVENT, "text as the value");
    record.values[key] = reader.scalar();
  }
  return record;
}

}  // namespace

[[gnu::cold]] YamlLists read_yaml_lists(std::string_view text) {
  EventReader reader(text);
  for (const yaml_event_type_t start :
       {YAML_STREAM_START_EVENT, YAML_DOCUMENT_START_EVENT, YAML_MAPPING_START_EVENT})
    reader.next(start, "a mapping of names to lists");
  YamlLists lists;
  while (reader.next(YAML_SCALAR_EVENT, "the name of a list", YAML_MAPPING_END_EVENT)) {
    std::vector<YamlRecord>& list = lists[reader.scalar()];
    reader.next(YAML_SEQUENCE_START_EVENT, "a list");
    while (reader.next(YAML_MAPPING_START_EVENT, "keys and their values", YAML_SEQUENCE_END_EVENT))
      list.push_back(read_record(reader));
  }
  return lists;
}

}  // namespace rollway::enrichment
