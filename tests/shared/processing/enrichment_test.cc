// user_agent and geoip.

#include <fcntl.h>

#include <thread>

#include "shared/base/text.h"
#include "shared/enrichment/user_agent_cache.h"
#include "shared/interceptors/common/shared_data.h"
#include "tests/shared/processing/rig.h"
#include "tests/support/mmdb.h"
#include "tests/support/scratch.h"

namespace rollway::processing {
namespace {

testing::AssertionResult holds(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos ? testing::AssertionSuccess()
                                              : testing::AssertionFailure() << text;
}

const std::string kRules = R"(# Rules for made-up products.
user_agent_parsers:
  - regex: '(Otter)/(\d+)(?:\.(\d+))? beta'
    family_replacement: '$1 Beta'
    v2_replacement: 'b'
  - regex: '(Otter)/(\d+)(?:\.(\d+))?'
  - regex: '^slow (\w+\s?)+$'
os_parsers:
  - regex: 'Pond (\d+)'
    os_replacement: "Pond OS"
    os_v1_replacement: '$1'
device_parsers:
  - regex: '; (tab)(\d)?;'
    regex_flag: 'i'
    device_replacement: '$1 $2 $9'
    brand_replacement: 'Acme'
)";
const std::string kUserAgent = R"({"type": "user_agent", "file": "r.yaml", "keep_original": false})";
const std::string kUnknown =
    R"({"user_agent":{"name":"Other","os":{"name":"Other"},"device":{"name":"Other"}}})";

TEST(UserAgent, AppliesTheFirstRuleOfEachList) {
  for (const std::string& file : {kRules, "\xEF\xBB\xBF" + replace_all(kRules, "\n", "\r\n")}) {
    const Rig rig(kUserAgent, "", file);
    EXPECT_EQ(
        rig("Otter/3.1 beta (Pond 12; TAB;)"),
        R"({"user_agent":{"name":"Otter Beta","version":"3.b","os":{"name":"Pond OS","version":"12","full":"Pond OS 12"},)"
        R"("device":{"name":"TAB","brand":"Acme","model":"TAB"}}})");
    EXPECT_TRUE(holds(rig("Otter/3"), R"("name":"Otter","version":"3",)"));
    EXPECT_EQ(rig("otter/3"), kUnknown);
    EXPECT_EQ(rig(std::string(1024, '.') + "Otter/3"), kUnknown);
    EXPECT_EQ(rig("-"), R"({"message":"-"})");
  }
}

TEST(UserAgent, FailsAtARegexLimitEachTime) {
  const Rig rig(kUserAgent, "", kRules);
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(holds(rig("slow " + kSlowText), "user_agent: the pattern hit its limit"));
}

TEST(UserAgent, ExplainsABadFile) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "expected a mapping"},
      {"<html>", "expected a mapping"},
      {"a: \xFF", "this is not YAML"},
      {kRules.substr(0, kRules.find("device_parsers")), R"(no rules under "device_parsers")"},
      {kRules + "  - regex: 'cut", "this is not YAML"},
      {kRules + "  - regex: '('\n", "r.yaml: line 17: bad regex"},
      {kRules + "  - regex: [a]\n", "line 17: expected text"},
      {kRules + "  - regexp: a\n", R"(line 17: the rule has no "regex")"},
  };
  for (const auto& [file, part] : cases) EXPECT_TRUE(holds(build_error(kUserAgent, file), part));
}

TEST(UserAgent, IsRightOnManyThreadsWhileTheCacheEvicts) {
  const Rig rig(R"({"type": "user_agent", "file": "r.yaml", "cache_size": "32KiB"})", "", kRules);
  Texts headers;
  for (int i = 0; i < 2000; ++i) headers.push_back(fmt::format("Otter/{}", i % 3 == 0 ? i : i % 20));
  const Texts expected =
      Rig(R"({"type": "user_agent", "file": "r.yaml", "cache_size": "0B"})", "", kRules).run(headers);
  ASSERT_TRUE(holds(expected[1998], R"("version":"1998")"));
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads)
    thread = std::jthread([&] { EXPECT_TRUE(rig.run(headers) == expected); });
}

TEST(UserAgentCache, KeepsWhatIsUsedWithinItsBytes) {
  constexpr size_t kLimit = 64 * 1024;
  enrichment::UserAgentCache cache(kLimit);
  const auto agent = std::make_shared<const enrichment::UserAgent>();
  cache.add("busy", agent);
  for (int i = 0; i < 5000; ++i) {
    cache.add(std::to_string(i), agent);
    ASSERT_EQ(cache.find("busy"), agent);
    ASSERT_LE(cache.bytes(), kLimit);
  }
  EXPECT_EQ(cache.find("0"), nullptr);
  EXPECT_EQ(cache.find("4999"), agent);
}

TEST(SharedData, IsOneObjectForAKeyWhileItIsHeld) {
  auto first = interceptors::shared_data<std::string>("key", "first");
  EXPECT_EQ(interceptors::shared_data<std::string>("key", "second"), first);
  EXPECT_EQ(*interceptors::shared_data<std::string>("other", "second"), "second");
  first.reset();
  EXPECT_EQ(*interceptors::shared_data<std::string>("key", "third"), "third");
}

constexpr std::string_view kCity = R"({"continent": {"code": "EU", "names": {"en": "Europe", "de": "Europa"}},
  "country": {"iso_code": "AT", "names": {"en": "Austria", "de": "Österreich"}}, "city": {"names": {"en": "Graz"}},
  "subdivisions": [{"iso_code": "6", "names": {"en": "Styria"}}], "postal": {"code": "8010"},
  "location": {"latitude": 47.07, "longitude": -15.5, "time_zone": "Europe/Vienna"}})";

class Geoip : public testing::Test {
 protected:
  Geoip() { write(mmdb::database(kCity)); }

  // In place, as cp does.
  void write(std::string_view bytes) const {
    write_all(open_file(path_, O_WRONLY | O_CREAT | O_TRUNC), bytes, path_);
  }
  std::string step(std::string_view options = "") const {
    return fmt::format(R"({{"type": "geoip", "keep_original": false, "file": "{}"{}}})", path_, options);
  }

  const Scratch scratch_;
  const std::string path_ = scratch_ / "test.mmdb";
};

TEST_F(Geoip, GivesThePlaceInTheChosenFieldsAndLanguage) {
  EXPECT_EQ(
      Rig(step())("192.0.2.1"),
      R"({"geo":{"continent_code":"EU","continent_name":"Europe","country_iso_code":"AT","country_name":"Austria",)"
      R"("region_iso_code":"AT-6","region_name":"Styria","city_name":"Graz","postal_code":"8010",)"
      R"("timezone":"Europe/Vienna","location":{"lat":47.07,"lon":-15.5}}})");
  const Rig rig(step(R"(, "language": "de", "fields": ["country_name", "city_name"], "target": "client")"));
  for (const char* address : {"192.0.2.1", " 192.0.2.1:443", "::ffff:192.0.2.1", "[::ffff:c000:201]:80"})
    EXPECT_EQ(rig(address), R"({"client":{"geo":{"country_name":"Österreich","city_name":"Graz"}}})")
        << address;
  EXPECT_TRUE(holds(build_error(step(R"(, "language": "fr")")), R"(no names in "fr")"));
}

TEST_F(Geoip, GivesTheAutonomousSystem) {
  const std::string record =
      R"({"autonomous_system_number": 4200000000, "autonomous_system_organization": "Acme"})";
  for (const std::string& data : {record, R"({"traits": )" + record + "}"}) {
    write(mmdb::database(data));
    EXPECT_EQ(Rig(step())("192.0.2.1"), R"({"as":{"number":4200000000,"organization":{"name":"Acme"}}})");
  }
}

TEST_F(Geoip, TellsUnknownAddressesFromOtherText) {
  const Rig rig(step());
  for (const std::string address : {"10.0.0.1", "2001:db8::1", "fe80::1%eth0", "-"})
    EXPECT_EQ(rig(address), R"({"message":")" + address + R"("})");
  EXPECT_TRUE(holds(rig.report(), R"("unmatched":4)"));
  for (const char* text : {"localhost", "192.0.2", "192.0.2.1, 10.0.0.1"})
    EXPECT_TRUE(holds(rig(text), "geoip: the text is not an IP address"));
}

TEST_F(Geoip, RefusesEveryTruncationAndAHole) {
  const std::string whole = mmdb::database(kCity);
  for (size_t size = 0; size < whole.size(); ++size) {
    write(whole.substr(0, size));
    ASSERT_TRUE(holds(build_error(step()), "is not a whole MaxMind database")) << size;
  }
  write(std::string(100, '\0') + whole.substr(100));
  EXPECT_TRUE(holds(build_error(step()), "damaged or partly written"));
}

TEST_F(Geoip, KeepsItsDataWhenTheFileIsOverwritten) {
  const std::string options = R"(, "fields": "city_name")";
  const std::string graz = R"({"geo":{"city_name":"Graz"}})";
  std::optional<Rig> rig(std::in_place, step(options));
  write("");
  EXPECT_EQ((*rig)("192.0.2.1"), graz);
  write(mmdb::database(R"({"city": {"names": {"en": "Linz"}}})"));
  EXPECT_EQ(Rig(step(options))("192.0.2.1"), R"({"geo":{"city_name":"Linz"}})");
  const processing::Processor::Outcome outcome = rig->outcome({"192.0.2.1"});
  rig.reset();
  EXPECT_EQ(as_json(*outcome.routes[0].batch), Texts{graz});
}

}  // namespace
}  // namespace rollway::processing
