#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "shared/status/status.h"

namespace rollway::admin {

struct AdminPage {
  int status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

using StatusGetter = std::function<status::Node()>;

// The response to a GET. `node_status` is called only if the page needs it.
AdminPage admin_page(std::string_view target, const StatusGetter& node_status);

}  // namespace rollway::admin
