#include <random>

#include "shared/codec/json_reader.h"
#include "shared/crypto/secrets.h"
#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

// Secrets are put together from parts, so that no scanner takes them for real.
std::string repeated(std::string_view part, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += part;
  return text;
}

const std::string kCard = "4" + repeated("1", 15);
const std::string kSpacedCard = "4111" + repeated(" 1111", 3);
const std::string kRandom = repeated("a1B2c3", 6);
const std::string kJwt = "ey" + repeated("JhbGciOiJub25lIn0.ey", 1) + "JzdWIiOiIxIn0." + kRandom;
const std::string kKey = repeated("k", 32);
const std::string kMask = R"({"type": "mask"})";
const std::string kHash = R"({"type": "mask", "method": "hash", "key": ")" + kKey + "\"}";

std::string mask_with(const std::string& options) { return R"({"type": "mask", )" + options + "}"; }

std::string body(const Rig& rig, const std::string& input) {
  return std::string(rig.outcome({input}).routes.at(0).batch->events.at(0).body);
}

bool is_json(std::string_view text) {
  Arena arena;
  return codec::JsonReader().read(text, arena).has_value();
}

// `prefix`, zeros and a check digit.
std::string card_of(std::string prefix, size_t size) {
  prefix.resize(size - 1, '0');
  int sum = 0;
  for (size_t i = 0; i < prefix.size(); ++i) {
    const int digit = prefix[prefix.size() - 1 - i] - '0';
    sum += i % 2 == 0 ? 2 * digit / 10 + 2 * digit % 10 : digit;
  }
  return prefix + std::to_string((10 - sum % 10) % 10);
}

using Table = std::vector<std::pair<std::string, std::string>>;

// At every offset in the scanner's window, and a second time, which must change nothing.
void expect_masked(const Table& table, const std::string& step = kMask) {
  const Rig rig(step);
  for (const auto& [input, expected] : table) {
    EXPECT_EQ(body(rig, expected), expected);
    for (std::string indent; indent.size() <= 33; indent += ' ') {
      const std::string masked = body(rig, indent + input);
      EXPECT_EQ(masked, indent + expected);
      if (masked != indent + expected) break;
    }
  }
}

void expect_unchanged(const Texts& texts) {
  Table table;
  for (const std::string& text : texts) table.emplace_back(text, text);
  expect_masked(table);
}

TEST(Mask, FindsCardsOfEachIssuerInTheUsualGroups) {
  const std::vector<std::pair<std::string, size_t>> issuers{
      {"4", 13},  {"4", 16},  {"4", 19},    {"51", 16},   {"2221", 16}, {"2720", 16}, {"34", 15}, {"37", 15},
      {"36", 14}, {"62", 19}, {"6011", 16}, {"3528", 16}, {"2200", 16}, {"6759", 18}, {"305", 14}};
  for (const auto& [prefix, size] : issuers) expect_masked({{card_of(prefix, size), "[card]"}});
  expect_masked({
      {"paid " + kSpacedCard + ".", "paid [card]."},
      {"4111" + repeated("-1111", 3), "[card]"},
      {"?pan=4111" + repeated("+1111", 3) + "&x=1", "?pan=[card]&x=1"},
      {"3782 822463 " + std::string("10005"), "[card]"},
      {"batch 2024 " + kSpacedCard + " 12/29", "batch 2024 [card] 12/29"},
      {kCard + "," + kCard, "[card],[card]"},
      {"card_" + kCard + " CVV: 123, cvc2=4567", "card_[card] CVV: [card], cvc2=[card]"},
      {"LIKE '%" + kCard + "%'", "LIKE '%[card]%'"},
  });
}

TEST(Mask, LeavesNumbersThatAreNoCards) {
  expect_unchanged({"4" + repeated("1", 14) + "2",
                    card_of("1714979289", 13),
                    card_of("1714979289", 16),
                    card_of("1714979289", 19),
                    card_of("2024050607", 14),
                    card_of("2024050607", 16),
                    card_of("4", 15),
                    card_of("34", 16),
                    card_of("7", 16),
                    card_of("4", 20),
                    "9" + kCard,
                    "0." + kCard,
                    kCard + ".5",
                    "ab" + kCard,
                    kCard + "ef",
                    "blk_-" + card_of("4", 19),
                    "41111111-1111-1111-1111-111111111111",
                    "deadbeef-4111-1111-1111-111122223333",
                    "4111-1111-1111-1111-2222",
                    "4111 1111-1111 1111",
                    "cvv=12",
                    "blk_-" + kCard,
                    "trace_id=" + kCard,
                    "7030 5019 150582 240"});
}

TEST(Mask, FindsEmailAddresses) {
  expect_masked({
      {"to <Ada.L+x@mail.example.co.uk>.", "to <[email]>."},
      {"'o'neil@example.org', josé@münchen.example.", "'[email]', [email]."},
      {"GET /u?e=ada%40example.com&n=1", "GET /u?e=[email]&n=1"},
      {"next=%2Fu%3Fe%3Dada%2540example.com", "next=%2Fu%3Fe%3D[email]"},
  });
  expect_unchanged(
      {"root@localhost", "Object@1a2b3c", "react@18.2.0", "logo@2x.png", "getty@tty1.service", "@a.com"});
}

TEST(Mask, FindsIpAddresses) {
  expect_masked({
      {"from 192.0.2.1:443, /10.0.0.255.", "from [ip]:443, /[ip]."},
      {"Web/10.0.0.1 server=1.1.1.1 10.0.0.0/8", "Web/[ip] server=[ip] [ip]/8"},
      {"host192.0.2.1.example.net", "host[ip].example.net"},
      {"IP 192.0.2.1.443 > 192.0.2.2.51000:", "IP [ip].443 > [ip].51000:"},
      {"[2001:db8::1]:8080 fe80::1%eth0 ::1", "[[ip]]:8080 [ip]%eth0 [ip]"},
      {"source:2001:db8:0:0:0:0:0:1: reset", "source:[ip]: reset"},
      {"/0:0:0:0:0:0:0:1:2181 ::ffff:192.0.2.1.", "/[ip]:2181 [ip]."},
  });
  expect_unchanged({"1.2.3", "1.2.3.4.5", "1.3.6.1.4.1.311", "256.1.1.1", "v1.2.3.4", "Chrome/119.0.0.0",
                    "version 1.2.3.4", R"({"appVersion": "1.2.3.4"})", "lib-1.2.3.4.jar", "07:08:09.123",
                    "06/May/2024:07:08:09", "00:1a:2b:3c:4d:5e", "20:00:00:25:b5:00:00:0f", "std::vector",
                    "face::add", "a :: b", "items[1::2]"});
}

TEST(Mask, FindsKeysByTheirForm) {
  for (const std::string& key :
       {kJwt, "AK" + repeated("IA", 1) + repeated("AB12", 4), "AI" + repeated("za", 1) + kRandom.substr(1),
        "gh" + ("p_" + kRandom), "github" + ("_pat_11_" + kRandom), "xox" + ("b-123-456-" + kRandom),
        "sk_" + ("live_" + kRandom), "sk" + ("-proj-" + kRandom), "ya29" + ("." + kRandom),
        "SG" + repeated("." + kRandom, 2), "npm" + ("_" + kRandom)})
    expect_masked({{"(" + key + ").", "([token])."}, {"KEY_" + key, "KEY_[token]"}});
  const std::string begin = "-----BEGIN RSA " + std::string("PRIVATE KEY-----");
  const std::string end = "-----END RSA " + std::string("PRIVATE KEY-----");
  const std::string hook = "https://hooks.slack.com/" + std::string("services/T01/B02/");
  expect_masked({
      {"sent Bearer abc.123/x== twice", "sent Bearer [token] twice"},
      {"with basic dXNl" + std::string("cjpwdw=="), "with basic [token]"},
      {begin + "\n" + kRandom + "\n" + end + " ok", begin + "[token]" + end + " ok"},
      {R"({"k":")" + begin + "\\n" + kRandom + R"(","n":1})", R"({"k":")" + begin + R"([token]","n":1})"},
      {hook + kRandom, hook + "[token]"},
  });
  expect_unchanged({"Bearer token expired", "Basic Authentication failed", "task-" + kRandom,
                    "ASIAPACIFICREGION", "npm_package_devDependencies_typescript_version",
                    "-----BEGIN CERTIFICATE-----\nabc", "sk-learn-is-a-library-for-machine-learning"});
}

TEST(Mask, FindsSecretsByTheirNames) {
  expect_masked({
      {"user=a password=hunter2 n=1", "user=a password=[token] n=1"},
      {"DB_PASSWORD = 'two words' n=1", "DB_PASSWORD = '[token]' n=1"},
      {"?api_key=a%26b%20c&n=1", "?api_key=[token]&n=1"},
      {"next=%2F%3Ftoken%3Dabc%26n%3D1", "next=%2F%3Ftoken%3D[token]%26n%3D1"},
      {"Server=a;Pwd=x;y,z;User Id=b", "Server=a;Pwd=[token];User Id=b"},
      {"Login(user=a, password=x)", "Login(user=a, password=[token])"},
      {"cvv=123|pwd=/a|password=x", "cvv=[card]|pwd=/a|password=[token]"},
      {"X-Auth-Token: abc", "X-Auth-Token: [token]"},
      {"password\t=\tx", "password\t=\t[token]"},
      {"{'password': b'a b'}", "{'password': b'[token]'}"},
      {"Pwd={a b;c};n=1", "Pwd={[token]};n=1"},
      {"open root:" + std::string("x@tcp(db:3306)/a"), "open root:[token]@tcp(db:3306)/a"},
      {"user[password]=x&n=1", "user[password]=[token]&n=1"},
      {R"({"password"=>"x", 'clientSecret': 'y'})", R"({"password"=>"[token]", 'clientSecret': '[token]'})"},
      {"<password>a b</password>", "<password>[token]</password>"},
      {"run --password x --user a", "run --password [token] --user a"},
      {"Authorization: Token abc\nHost: a", "Authorization: Token [token]\nHost: a"},
      {"Authorization: Digest user=\"a\", response=\"b\"\nHost: a", "Authorization: [token]\nHost: a"},
      {"Cookie: a=1; b=2\nHost: a", "Cookie: [token]\nHost: a"},
      {"map[Authorization:[Bearer x] Host:[a]]", "map[Authorization:[Bearer [token]] Host:[a]]"},
      {"postgres://app:" + std::string("p@s/s@db.example.com/x"), "postgres://app:[token]@db.example.com/x"},
      {"redis://:" + std::string("123@cache:6379"), "redis://:[token]@cache:6379"},
  });
  expect_unchanged({"Failed password for root", "password= user=a", "password=null", "unexpected token: else",
                    "max_tokens=5 token_type=a bypass=1", "PWD=/home/a", "Secret::load",
                    "/etc/passwd: denied", "http://host:8080/@a", R"({"prompt":"Password:","n":1})",
                    R"({"password":true})"});
}

TEST(Mask, SeesThroughJsonEscapesAndKeepsJsonValid) {
  expect_masked({
      {R"({"a":"x\n)" + kCard + R"(\t"})", R"({"a":"x\n[card]\t"})"},
      {R"({"a":"\nada\u0040example.com"})", R"({"a":"\n[email]"})"},
      {R"({"a":"ftp:\/\/u:p\/w@h\/"})", R"({"a":"ftp:\/\/u:[token]@h\/"})"},
      {R"({"password":"a\"b\\","n":1})", R"({"password":"[token]","n":1})"},
      {R"({"a":"password=\"x y\" n=1"})", R"({"a":"password=\"[token]\" n=1"})"},
      {R"({"a":"password=\"cut","n":1})", R"({"a":"password=\"[token]","n":1})"},
      {R"({"a":)" + kCard + R"(,"b":[1, -)" + kCard + "]}", R"({"a":"[card]","b":[1, "[card]"]})"},
      {R"({"a":"{\"b\":)" + kCard + R"(}"})", R"({"a":"{\"b\":\"[card]\"}"})"},
      {R"({"a":":)" + kCard + R"(,"})", R"({"a":":[card],"})"},
      {R"(sent {"a":)" + kCard + "} ok", R"(sent {"a":"[card]"} ok)"},
      {R"({"secret":{"a":["x",1,null]},"n":1})", R"({"secret":{"a":["[token]","[token]",null]},"n":1})"},
  });
}

TEST(Mask, SeesThroughColourCodes) {
  expect_masked({{"\x1b[1;32m" + kCard + "\x1b[0m", "\x1b[1;32m[card]\x1b[0m"},
                 {R"(["password\u001b[2m=\u001b[0mx"])", R"(["password\u001b[2m=\u001b[0m[token]"])"}});
}

TEST(Mask, TakesTypographicSpacesAndDashesForPlainOnes) {
  for (const std::string separator : {"\u00A0", "\u2009", "\u202F", "\u2011", "\u2013", "\u2212", R"(\u00a0)",
                                      R"(\u2013)", "%C2%A0", "%e2%80%93"})
    expect_masked({{fmt::format("a 4111{0}1111{0}1111{0}1111 b", separator), "a [card] b"}});
  expect_masked({{"Bearer\u00A0abcdef1234567890", "Bearer\u00A0[token]"},
                 {"to\u00A0ada@example.com\u00A0now", "to\u00A0[email]\u00A0now"},
                 {"password=one\u00A0two n=1", "password=[token] n=1"},
                 {R"({"a":"password=one\u00a0two n=1"})", R"({"a":"password=[token] n=1"})"},
                 {"ftp://u:one\u00A0two@h/", "ftp://u:[token]@h/"}});
  expect_unchanged({"5\u00A0\u20AC \u2013 \u00A9 \xE2", "\xE2\x80 \xC2"});
}

TEST(Mask, MasksWhatARegexOrItsGroupsMatch) {
  const std::string step =
      mask_with(R"j("kinds": [], "regex": ["\\d{3}-\\d{4}", "id=(\\w+)", "\"pin\":\\d\\d"])j");
  expect_masked({{"555-0100 id=ada 10.0.0.1", "[masked] id=[masked] 10.0.0.1"},
                 {"555%2D0100", "[masked]"},
                 {R"({"pin":1234,"n":1})", R"({"[masked]":"[masked]","n":1})"}},
                step);
}

TEST(Mask, KeepsLastDigitsOnlyOfCardsAndMatches) {
  expect_masked({{kSpacedCard + " cvv=123 123-45-6789 10.0.0.1 password=" + kCard,
                  "[card:1111] cvv=[card] [masked:6789] [ip] password=[token]"}},
                mask_with(R"("method": "keep_last", "regex": "\\d{3}-\\d\\d-\\d{4}")"));
  expect_masked({{"[card:" + kCard + "]", "[card:[card:11]]"}},
                mask_with(R"("method": "keep_last", "digits": 2)"));
  expect_masked({{"password=x " + kCard, "password=*** ***"}}, mask_with(R"("replacement": "***")"));
}

TEST(Mask, HashesEqualSecretsEqually) {
  const auto hashed = [](const std::string& label, const std::string& value) {
    return "[" + label + "#" + crypto::hmac(kKey, value).substr(0, 20) + "]";
  };
  expect_masked({{kCard, hashed("card", kCard)},
                 {kSpacedCard, hashed("card", kCard)},
                 {"Ada%40Example.com", hashed("email", "ada@example.com")},
                 {"2001:DB8:0::1", hashed("ip", "2001:db8::1")},
                 {"::ffff:10.0.0.1", hashed("ip", "10.0.0.1")},
                 {R"({"password":"a\"b"})", R"({"password":")" + hashed("token", "a\"b") + "\"}"}},
                kHash);
}

TEST(Mask, RefusesOptionsThatWouldLeakOrDoNothing) {
  const Table table{{R"("method": "hash")", "without a key"},
                    {R"("method": "hash", "key": "short")", "under 16 bytes"},
                    {R"("key": ")" + kKey + "\"", "needs"},
                    {R"("kinds": [])", "name a kind"},
                    {R"("fields": [])", "empty"},
                    {R"("replacement": "a\"b")", "JSON stays valid"}};
  for (const auto& [options, error] : table)
    EXPECT_NE(build_error(mask_with(options)).find(error), std::string::npos) << options;
}

TEST(Mask, CoversNestedFieldsNumbersAndKeys) {
  const Rig rig(kMask);
  EXPECT_EQ(rig(R"(={"a":[{"n":)" + kCard + R"(}],"to":{"a@x.org":1,"b@x.org":2},"version":"1.2.3.4"})"),
            R"({"a":[{"n":"[card]"}],"to":{"[email]":1,"[email]_2":2},"version":"1.2.3.4"})");
  EXPECT_EQ(rig(R"(={"h":{"Authorization":["Bearer x"]},"password":12,"token":null,"cvv":123})"),
            R"({"h":{"Authorization":["Bearer [token]"]},"password":"[token]","token":null,"cvv":"[card]"})");
  EXPECT_EQ(rig(R"(={"spanId":)" + kCard + "}"), R"({"spanId":)" + kCard + "}");
  const std::string shown = R"(, {"type": "rename", "fields": {"@metadata.a": "a"}})";
  EXPECT_EQ(Rig(kMask + shown)(R"(={"@metadata":{"a":"10.0.0.1"}})"), R"({"a":"[ip]"})");
}

TEST(Mask, LooksOnlyWhereItIsTold) {
  const std::string event = R"(={"a":{"b":"::1","c":["::1","::1"]},"a.d":"::1","e":"::1","message":"::1"})";
  EXPECT_EQ(Rig(mask_with(R"("fields": "a", "except": "a.c[0]")"))(event),
            R"({"a":{"b":"[ip]","c":["::1","[ip]"]},"a.d":"[ip]","e":"::1","message":"::1"})");
  EXPECT_EQ(Rig(mask_with(R"("except": ["a", "@body"])"))(event),
            R"({"a":{"b":"::1","c":["::1","::1"]},"a.d":"::1","e":"[ip]","message":"::1"})");
}

TEST(Mask, KeepsAParsedBodyAndItsFieldsConsistent) {
  const std::string parse = R"({"type": "parse_json"},)";
  const Table table{
      {kMask, R"({"ip":"[ip]","ssn":"123"})"},
      {mask_with(R"("except": "ip")"), R"({"ip":"::1","ssn":"123"})"},
      {mask_with(R"j("kinds": [], "regex": "\"ssn\":\"(\\d+)")j"), R"({"ip":"::1","ssn":"[masked]"})"}};
  for (const auto& [step, expected] : table) {
    const Rig rig(parse + step);
    EXPECT_EQ(rig(R"({"ip":"::1","ssn":"123"})"), expected);
    EXPECT_EQ(body(rig, R"({"ip":"::1","ssn":"123"})"), expected);
  }
  EXPECT_EQ(body(Rig(parse + kMask), R"({"a":"::1","a":1})"), R"({"a":1})");
}

TEST(Mask, FollowsAPasswordBetweenTheBodyAndWhatWasExtracted) {
  const auto extract = [](const std::string& field) {
    return R"j({"type": "regex_extractor", "regex": "(\\w+)$", "fields": ")j" + field + "\"}," + kMask;
  };
  EXPECT_EQ(Rig(extract("last"))("password=hunter2"), R"({"last":"[token]","message":"password=[token]"})");
  EXPECT_EQ(Rig(extract("password"))("login hunter2"), R"({"password":"[token]","message":"login [token]"})");
}

TEST(Mask, WithholdsWhatItCoversIfARegexHitsItsLimit) {
  const std::string event = R"(={"a":{"b":1},"c":"x","message":")" + kSlowText + "\"}";
  EXPECT_EQ(
      Rig(mask_with(R"("except": "c", "regex": )" + kSlowPattern))(event),
      R"({"a":"[withheld]","c":"x","@error":"mask: the pattern hit its limit","message":"[withheld]"})");
}

TEST(Mask, HashesADeadLetterOnceWhereverItStands) {
  const std::string parse = R"({"type": "parse_json", "on_error": "dead_letter"})";
  const std::string line = "password=hunter2 " + kCard;
  const std::string expected = body(Rig(kHash), line);
  const Texts orders{kHash + "," + parse, parse + "," + kHash};
  for (const std::string& steps : orders) {
    const BatchPtr letters = Rig(steps).outcome({line}).rejections.at(0).batch;
    EXPECT_EQ(letters->events.at(0).body, expected);
    const Rig fixed(R"({"type": "trim"},)" + kHash);
    const auto replay =
        Processor::Run(fixed.processor, Batch::part_of(letters, letters->events), {.is_replay = true})
            .advance(Millis::max());
    EXPECT_EQ(replay.value().routes.at(0).batch->events.at(0).body, expected);
  }
}

TEST(Mask, OfFieldsAppliesToADeadLettersUnparsedText) {
  const Rig rig(R"({"type": "parse_json", "on_error": "dead_letter"},)" +
                mask_with(R"("fields": "name", "regex": ".+")"));
  EXPECT_EQ(rig.outcome({R"({"name":"Ada","ip":"::1","n":1)"}).rejections.at(0).batch->events.at(0).body,
            R"({"name":"[masked]","ip":"[ip]","n":1)");
}

TEST(Mask, DoesNotCopyACleanEvent) {
  auto batch = Rig::batch_of({R"(={"a":["b",1],"message":"100%20 clean\\n at 07:08:09"})"});
  const Event before = batch->events[0];
  const Processor::Outcome outcome = Rig(kMask).processor.run(std::move(batch));
  const Event& after = outcome.routes.at(0).batch->events.at(0);
  EXPECT_EQ(after.body.data(), before.body.data());
  EXPECT_TRUE(after.fields.same_as(before.fields));
}

// Quadratic work on any of these would not end.
TEST(Mask, FindsASecretAfterAMegabyteOfNearMisses) {
  const Rig rig(kMask);
  for (const char* part : {"1",           "1.",
                           "1:",          "a@",
                           "a.",          "::",
                           "1111 ",       "a://b:",
                           "token:",      "token: a ",
                           "\"token\":[", "sk-",
                           "eyJ-",        "--a",
                           "Bearer+",     "basic+A",
                           "\\",          "%25",
                           "=",           " ",
                           "a>",          "a/aaaaaaaaaaaaaaaa",
                           "pwd=/",       "cvv=",
                           "cookie:a",    "-----BEGIN "}) {
    const std::string masked =
        body(rig, "x " + repeated(part, (1 << 20) / std::strlen(part)) + " \n" + kCard);
    EXPECT_EQ(masked.find(kCard), std::string::npos) << part;
  }
}

TEST(Mask, LeavesNoPlantedSecretAndValidJsonAndNothingForASecondTime) {
  // Each with the part that must not survive.
  const Table secrets{{kCard, kCard},
                      {kSpacedCard, "1111 1111"},
                      {"ada@example.com", "example"},
                      {"192.0.2.77", "2.77"},
                      {"2001:db8::77", "db8:"},
                      {kJwt, kRandom},
                      {"Bearer " + kRandom, kRandom},
                      {"password=hunter2", "hunter"},
                      {"secret=\"a hunter\"", "hunter"},
                      {"ftp://u:" + std::string("hunter@h/"), "hunter"}};
  const Texts words{"order", "é", "07:08:09", "\\", "\"", "{", "]", "1714979289120", "a=b", "50%", "", "'"};
  std::mt19937 chance(19);
  const auto pick = [&chance](const auto& list) { return list[chance() % list.size()]; };
  for (const std::string& step : {kMask, kHash, mask_with(R"("method": "keep_last")")}) {
    const Rig rig(step);
    for (int round = 0; round < 2000; ++round) {
      const auto [secret, core] = pick(secrets);
      const auto gap = [&] { return pick(Texts{" ", "\n", "\t", ", "}); };
      std::string text = pick(words) + gap() + pick(words) + gap() + secret + gap() + pick(words);
      const size_t levels = chance() % 4;
      for (size_t level = 0; level < levels; ++level)
        text = R"({"n":[)" + pick(Texts{"1", kCard}) + R"(],"text":)" + Json(text).dump() + "}";
      std::string masked = body(rig, text);
      ASSERT_EQ(masked.find(core), std::string::npos) << text << "\n" << masked;
      ASSERT_EQ(masked.find(kCard), std::string::npos) << text << "\n" << masked;
      ASSERT_EQ(body(rig, masked), masked) << text;
      for (size_t level = 0; level < levels; ++level) {
        ASSERT_TRUE(is_json(masked)) << text << "\n" << masked;
        masked = std::string(Json::parse(masked)["text"].text());
      }
    }
  }
}

}  // namespace
}  // namespace rollway::processing
