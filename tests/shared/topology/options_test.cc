#include "shared/topology/options.h"

#include <gtest/gtest.h>

#include "shared/topology/topology.h"
#include "tests/support/errors.h"

namespace rollway::topology {
namespace {

struct Login : Options {
  std::string user = required("user", Type::text(), "Who.");
};

struct Connection : Options {
  const char* default_timeout = "1s";
  Millis timeout = option("timeout", Type::duration(), default_timeout, "How long.");
};

struct Example : Options {
  static constexpr std::string_view kType = "example";
  enum class Mode { kFast, kSafe };

  std::vector<std::string> hosts = required("hosts", Type::list(Type::address()), "Where.");
  Mode mode = option("mode", Type::choice<Mode>({"fast", "safe"}), "safe", "How.");
  std::optional<int64_t> size = option("size", Type::size(), "How much.");
  std::optional<Login> login = option("login", Type::object<Login>("login"), "As whom.");
  Entries<int64_t> weights = option("weights", Type::map(Type::integer()), Json::object(), "By host.");
  Connection connection{*this, "3s"};

  void check(const Findings& findings) const {
    if (mode == Mode::kFast && login) findings.error("login", "not with fast");
  }
};

Example read(std::string_view members) {
  Catalog catalog;
  catalog.add(declare<Example>(ComponentKind::kSink, "An example."));
  const std::string text = fmt::format(R"({{"type": "example", "hosts": "a:1", {}}})", members);
  return read_options<Example>(parse_component(text, ComponentKind::kSink, catalog));
}

TEST(Options, GivesDefaults) {
  const Example options = read("");
  EXPECT_EQ(options.hosts, std::vector<std::string>{"a:1"});
  EXPECT_EQ(options.mode, Example::Mode::kSafe);
  EXPECT_EQ(options.size, std::nullopt);
  EXPECT_FALSE(options.login);
  EXPECT_EQ(options.connection.timeout, 3s);
}

TEST(Options, GivesValuesInTheirUnitsAndOrder) {
  const Example options =
      read(R"("size": "2KiB", "login": {"user": "u"}, "weights": {"z": 1, "a": 2}, "timeout": "1m")");
  EXPECT_EQ(options.size, 2048);
  EXPECT_EQ(options.login.value().user, "u");
  EXPECT_EQ(options.weights, (Entries<int64_t>{{"z", 1}, {"a", 2}}));
  EXPECT_EQ(options.connection.timeout, 60s);
}

TEST(Options, TheSameStructValidates) {
  EXPECT_ERROR(read(R"("timout": "1s")"), R"(did you mean "timeout")");
  EXPECT_ERROR(read(R"("login": {})"), R"(add "user")");
  EXPECT_ERROR(read(R"("mode": "fast", "login": {"user": "u"})"), "login: not with fast");
}

}  // namespace
}  // namespace rollway::topology
