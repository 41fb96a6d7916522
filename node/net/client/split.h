#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"

namespace rollway::net {

// Consecutive parts of at most `max_events`, and with bodies of about a mebibyte at most.
std::vector<BatchPtr> split_by_count(const BatchPtr& batch, size_t max_events);

}  // namespace rollway::net
