#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/config_text.h"
#include "shared/json/json.h"

// Builds a topology's components, conditions and interceptors as JSON.
namespace rollway::importers {

// A null option is one that is not given.
using Options = std::initializer_list<JsonMember>;

// Interceptors, in order. Braces concatenate: Steps{step, more_steps, last_step} is one flat list.
struct Steps : std::vector<Json> {
  Steps() = default;
  Steps(Json step);  // null is no step
  Steps(std::initializer_list<Steps> parts);
  Steps& operator+=(const Steps& more);
};

Json component(std::string_view type, Options options = {});
Json with_options(Json object, Options options);
Json list_of(const std::vector<Json>& items);
// Adds the items of a list to a list, or the members of an object to an object.
void append(Json& container, const Json& more);

// Conditions. A null one always holds.
Json test(const std::string& field, std::string_view name, Json operand);
inline Json exists(const std::string& field) { return test(field, "exists", true); }
inline Json missing(const std::string& field) { return test(field, "exists", false); }
// The field has one of the JSON types, and passes the test `name` if that is given.
Json has_type(const std::string& field, const Strings& types, std::string_view name = "", Json operand = {});
// The field is this constant, and of its type.
Json equals(const std::string& field, const Json& constant);
Json all_of(const std::vector<Json>& conditions);
Json any_of(const std::vector<Json>& conditions);
Json negated(const Json& condition);

// The shortest steps that run `then` where the condition holds, and `otherwise` elsewhere.
Steps branch(const Json& condition, const Steps& then, const Steps& otherwise = {});
// An interceptor whose "fields" has one entry.
Json assignment(std::string_view type, const std::string& field, Json value);
inline Json drop_if(const Json& condition) { return component("drop", {{"when", condition}}); }
inline Json remove_fields(const Strings& fields) { return component("remove_fields", {{"fields", fields}}); }
// Without a replacement, the matches are removed.
Json replace_matches(const Json& field, const std::string& regex, const Json& replacement = {});
// These are null if there is nothing to add. `tags` is one tag or a list.
Json set_constants(const Json& fields);
Json add_tags(const Json& tags);
// The step, changed to leave a field alone that the event already has.
inline Json preserving(const Json& step) { return with_options(step, {{"preserve_existing", true}}); }
// A "rename" or a "copy". When the target is `message`, text becomes the body and other values keep their
// type.
Steps transfer(std::string_view type, const std::string& from, const std::string& to);

// Holds parsed JSON until a later step moves it to its target.
constexpr const char* kDocument = "@metadata.json";
// Takes the error of a step whose failure the other tool would not show in the event.
constexpr const char* kIgnoredError = "@metadata.error";
inline Json ignoring_errors(const Json& step) { return with_options(step, {{"error_field", kIgnoredError}}); }
// Parses a field, if that is text, into kDocument, and keeps the text.
Json parse_document(const std::string& field, const std::string& error_field);
// For sinks that write only the body. If `steps` can make `message` something other than text, gives the
// step that writes it to the body as JSON.
Steps message_as_text(const Steps& steps);

// Whether one of the names is `field`, or an object that holds it.
bool is_covered(const std::string& field, const Strings& names);
// Whether `field` is one of the names, holds one, or lies inside one.
bool overlaps(const std::string& field, const Strings& names);
// What stands before the names of the fields in an object. "" is the top of the event.
inline std::string prefix_of(const std::string& object) { return object.empty() ? "" : object + "."; }
// The target for a step that writes `field`. To the other tools, `message` is the body.
inline std::string write_target(const std::string& field) { return field == "message" ? "@body" : field; }
// Whether one of the steps removes the field from every event before any can have read it.
bool is_discarded(const std::string& field, const Steps& steps);

// These work on the steps' JSON text, and so reach into conditions, templates and nested steps.
inline bool mentions(const Steps& steps, std::string_view text) {
  return contains(list_of(steps).dump(), text);
}
Steps rewritten(const Steps& steps, std::string_view from, std::string_view to);

}  // namespace rollway::importers
