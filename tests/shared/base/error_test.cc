#include "shared/base/error.h"

#include <gtest/gtest.h>

namespace rollway {
namespace {

TEST(Error, BuildsTheOptionsPathFromTheInsideOut) {
  const Error cause = system_error("cannot open", "/a: b", ENOENT);
  EXPECT_EQ(cause.option(), std::nullopt);
  const Error error = cause.at("cert").at("tls").at("sinks.out");
  EXPECT_STREQ(error.what(), "sinks.out.tls.cert: cannot open /a: b: No such file or directory");
  EXPECT_EQ(error.option(), "sinks.out.tls.cert");
  EXPECT_EQ(error.kind(), Error::Kind::kSystem);
  EXPECT_EQ(error.code(), ENOENT);
}

TEST(Error, AMessageThatLooksLikeAnOptionIsNotTakenForOne) {
  EXPECT_STREQ(Error("/var/log: no access").at("sources.in").what(), "sources.in: /var/log: no access");
}

TEST(Error, KeepsItsKindWhenItIsStored) {
  const std::optional<Error> stored = NewerFormat("format {}", 2);
  EXPECT_EQ(stored->kind(), Error::Kind::kNewerFormat);
}

}  // namespace
}  // namespace rollway
