#pragma once

#include "shared/base/url.h"
#include "shared/text/template.h"

// Templates for the parts of an HTTP request, in which users also write escapes such as %20.
namespace rollway::text {

// As Template, but '%' and two hex digits stay as they are. Throws Error, which does not quote the text.
Template template_with_escapes(std::string_view text);

// A URL whose path and query may depend on the event. Its server never does.
struct UrlTemplate {
  // Throws Error.
  explicit UrlTemplate(std::string_view text);

  Url server;       // its path and its query are the text of the template
  Template target;  // the path and the query, for Url::resolve()
};

}  // namespace rollway::text
