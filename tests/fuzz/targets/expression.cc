// An expression, and after a NUL byte the event that it runs on: JSON fields, which are also its body.

#include "shared/expression/expression.h"

#include "shared/codec/json_reader.h"
#include "shared/event/json_writer.h"
#include "shared/expression/output.h"
#include "shared/expression/plain_evaluation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace {

using expression::Datum, expression::Expression, expression::PlainEvaluation;

constexpr std::string_view kEvent =
    R"({"status": "503", "n": 18446744073709551615, "took": 0.25, "path": "/a/é?q=1", "ok": true, "none": null,
        "ip": "10.1.2.3", "@timestamp": "2024-05-06T07:08:09.5Z", "a.b": {"c": [1, "2", {"d": -3}]}})";

// Evaluates it, checks what it would write, and describes the result.
std::string run(const expression::Node& root, const Event& event) {
  Arena arena;
  PlainEvaluation evaluation(arena, event);
  const Datum result = root.evaluate(evaluation);
  if (Value value; result.is_value() && to_value(result, evaluation, value) == nullptr) {
    const std::string_view json = JsonWriter(arena).value(value);
    codec::JsonReader reader;
    ROLLWAY_CHECK(reader.read(json, arena) || reader.is_too_large());
  }
  return describe(result);
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  std::vector<std::string> seeds;
  for (const char* source : {
           "status < 400 && path.startsWith('/health') || !has(a.b.c) || `@timestamp` != message",
           "ok ? double(took) * 1e3 / 2.0 : -(int(status) % 7 + 0x1F - int(n / 3u))",
           "a.b.c.filter(x, type(x) in [int, string]).map(x, x != 1, [string(x), {x: none}]) + "
           "[b'\\xff\\001']",
           "a.b.c.exists(x, x == 2) && {'k': 1}.all(k, k.size() > 0) && a.b.c.slice(0, 1).exists_one(x, x > "
           "0)",
           "path.split('/', 3).join('-').replace('a', r'\\d', 2).substring(1, "
           "4).reverse().trim().upperAscii()",
           "[body.indexOf('a', 1), body.lastIndexOf(''), body.charAt(3), strings.quote(body), '''\\u00e9''']",
           "regex.replace(path, '(a)|(b)', r'\\2\\1') + regex.extract(body, r'\\d+').orValue('') // note",
           "regex.extractAll(body, '\"(\\\\w*)\"')[1].matches(path) || body.contains(status)",
           "cidr('10.0.0.0/8').containsIP(ip) && cidr(ip + '/9').masked().ip().isGlobalUnicast()",
           "[sha256(n), xxh3(body), base64.decode(base64.encode(body)), hex.decode(hex.encode(path))]",
           "json.decode(json.encode({'u': url.decode(url.encode(path)), 1: a.b}))['u']",
           "(timestamp(@timestamp) + duration(status + 'h1.5m')).format('yyyy-MM-dd', '+02:00')",
           "[(now() - timestamp(took)).getHours(), timestamp(int(status)).getDayOfYear('-01:00')]",
           "cel.bind(v, math.greatest(took, n, 1), math.bitShiftLeft(uint(math.sqrt(v)), int(status)))",
       }) {
    seeds.push_back(source + ('\0' + std::string(kEvent)));
  }
  return seeds;
}

void fuzz(std::string_view input) {
  const std::string_view source = input.substr(0, input.find('\0'));
  const Expression compiled(source);
  Arena arena;
  Event event{source.size() < input.size() ? input.substr(source.size() + 1) : kEvent};
  if (const auto fields = codec::JsonReader().read(event.body, arena); fields && fields->is_object())
    event.fields = *fields;
  // `rollwayctl test --explain` must show what a node does.
  ROLLWAY_CHECK(run(compiled.root(), event) == run(compiled.traced_root(), event));
}

}  // namespace rollway
