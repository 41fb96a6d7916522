#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "shared/json/json.h"

namespace rollway::admin {

struct AdminPage {
  int status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

// What --admin answers to a GET. `node_status` is asked only if the page needs it.
AdminPage admin_page(std::string_view target, const std::function<Json()>& node_status);

}  // namespace rollway::admin
