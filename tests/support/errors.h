#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "shared/base/error.h"

namespace rollway {

// Whether `action` throws an Error whose message holds `part`.
template <typename Action>
testing::AssertionResult fails_with(Action action, std::string_view part) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace rollway

#define EXPECT_ERROR(expression, part) \
  EXPECT_TRUE(::rollway::fails_with([&] { static_cast<void>(expression); }, part))
