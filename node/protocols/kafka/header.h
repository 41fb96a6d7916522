#pragma once

#include <string_view>

namespace rollway::protocols::kafka {

struct Header {
  std::string_view name;
  std::string_view value;
};

}  // namespace rollway::protocols::kafka
