#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/json/json.h"

// The small parts of a topology, as every importer writes them.
namespace rollway::importers {

// Interceptors, in order.
using Steps = std::vector<Json>;

// A null option is one that is not given.
Json component(std::string_view type, std::initializer_list<JsonMember> options = {});
// An interceptor whose "fields" has one entry.
Json assignment(std::string_view type, const std::string& field, Json value);
Json list_of(const std::vector<Json>& items);
// Null for none, and the text alone for one.
Json one_or_list(const std::vector<std::string>& texts);
void append(Steps& steps, const Steps& more);

// Conditions. A null one always holds.
Json test(const std::string& field, std::string_view name, Json operand);
// The field has one of the JSON types, and passes the test if there is one.
Json has_type(const std::string& field, const std::vector<std::string>& types, std::string_view name = "",
              Json operand = {});
// The field is this constant, and of its type.
Json equals(const std::string& field, const Json& constant);
Json all_of(const std::vector<Json>& conditions);
Json any_of(const std::vector<Json>& conditions);
Json negated(const Json& condition);
// The shortest steps that run `then` where the condition holds, and `otherwise` elsewhere.
Steps branch(const Json& condition, const Steps& then, const Steps& otherwise = {});

Json remove_fields(const std::vector<std::string>& fields);
// A "rename" or a "copy". As `message`, text becomes the body and any other value stays what it is.
Steps transfer(std::string_view type, const std::string& from, const std::string& to);

// Where JSON waits between being parsed and being put in its place.
constexpr const char* kDocument = "@metadata.json";
// Parses a field, if that is text, into kDocument, and leaves the text.
Json parse_document(const std::string& field, const std::string& error_field);
// For sinks that write only the body: the step, if `steps` call for one, that writes a `message` that is not
// text as JSON.
Steps message_as_text(const Steps& steps);

// Whether one of the steps removes the field from every event before any can have read it.
bool is_discarded(const std::string& field, const Steps& steps);

// Exact, in the largest unit that divides it. Null for nothing.
Json size_of(std::optional<int64_t> bytes);
Json duration_of(std::optional<int64_t> count, int64_t unit_millis = 1);

std::string address_of(std::string_view host, std::string_view port);
// "host" or "host:port", with the port filled in.
std::string with_port(std::string_view address, std::string_view port);
// Text that a template gives as it is.
std::string literal_template(std::string_view text);
// The parts between any of the characters, without empty ones.
std::vector<std::string> words_of(std::string_view text, std::string_view separators = " \t\n\r\f");
bool is_among(std::string_view word, std::initializer_list<std::string_view> words);
// The nearest legal name for a component.
std::string as_name(std::string_view text);
// Null for UTF-8, which needs no conversion.
Json encoding_of(std::string_view charset);

}  // namespace rollway::importers
