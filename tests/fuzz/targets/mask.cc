// Masking any text: JSON stays valid, and a card on a line of its own after it is always found.

#include "shared/base/error.h"
#include "shared/codec/codec.h"
#include "shared/codec/json_reader.h"
#include "shared/masking/masker.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace {

using masking::Kind;

const std::string kCard = "4" + std::string(15, '1');

bool is_document(std::string_view text) {
  Arena arena;
  const std::optional<Value> value = codec::JsonReader().read(text, arena);
  return value && (value->is_list() || value->is_object());
}

std::string masked(std::string_view text) {
  // Its matches cross quotes and escapes, and take parts of numbers.
  static const text::Regex regex("z.{0,9}|77");
  masking::Kinds kinds;
  for (const Kind kind : {Kind::kToken, Kind::kCard, Kind::kEmail, Kind::kIp}) kinds.add(kind);
  const masking::MaskStyle style{.method = static_cast<masking::MaskStyle::Method>(text.size() % 3),
                                 .key = "key"};
  masking::Masker masker(kinds, style);
  text::Matcher matcher;
  masker.find(text);
  if (!masker.add_matches(regex, matcher)) throw Error("the regex hit its limit");
  std::string out;
  ROLLWAY_CHECK(masker.write(
      out, 32 * text.size(), [text] { return is_document(text); }, [](Kind, std::string_view) {}));
  return out;
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  return {
      R"({"a":)" + kCard + R"(,"password":["x\"\\",1.77e3],"z":"{\"token\":\"a\\u0040b.cd\ud83d\ude00\"}"})",
      "ftp://u:p%40w@[2001:db8::1]:21/?e=a%2540b.cd&pwd=x 10.0.0.1:80 3782 822463 1000 cvv: 123",
      "Cookie: a=\"b\"\nBasic dTpw --secret 'x' <token>y</token> -----BEGIN PRIVATE" +
          std::string(" KEY-----\n"),
      "eyJ" + std::string(30, 'A') + ".b.c sk-" + std::string(40, '1')};
}

void fuzz(std::string_view input) {
  const std::string out = masked(input);
  if (is_document(input)) ROLLWAY_CHECK(is_document(out));
  ROLLWAY_CHECK(is_document(masked(codec::event_as_json({input}))));
  ROLLWAY_CHECK(!masked(std::string(input) + " \n" + kCard).ends_with(kCard));
}

}  // namespace rollway
