#include <bitset>

#include "shared/base/digits.h"
#include "shared/enrichment/geo_database.h"
#include "shared/enrichment/private_copy.h"
#include "shared/interceptors/common/shared_data.h"
#include "shared/interceptors/common/value_parser.h"
#include "shared/text/network.h"

namespace rollway::interceptors {
namespace {

using enrichment::GeoDatabase;

enum class Field {
  kContinentCode,
  kContinentName,
  kCountryCode,
  kCountryName,
  kRegionCode,
  kRegionName,
  kCityName,
  kPostalCode,
  kTimezone,
  kLocation,
  kAsNumber,
  kAsOrganization
};

struct GeoipOptions : topology::Options {
  std::string file =
      required("file", Type::large_file(),
               "A City, Country or ASN database (`.mmdb`) on the node. It is loaded again when it changes.");
  FieldRef input = input_option(*this);
  std::optional<FieldRef> target = option("target", new_field_type(),
                                          "The object that gets `geo` and `as`, such as `client`. Without "
                                          "it, they are among the event's fields.");
  std::vector<Field> fields = option(
      "fields",
      Type::list(Type::choice<Field>({"continent_code", "continent_name", "country_iso_code", "country_name",
                                      "region_iso_code", "region_name", "city_name", "postal_code",
                                      "timezone", "location", "as_number", "as_organization"})),
      Json(), "The only fields to take. Without it, all that the database has.");
  std::string language =
      option("language", Type::text(), "en",
             "The language of names, such as `de` or `zh-CN`. A name that lacks it is in English.");
  bool keep_original = keep_original_option(*this);
  bool preserve_existing = preserve_option(*this);

  void check(const topology::Findings& findings) const {
    if (target) return;
    findings.writes("", "geo");
    findings.writes("", "as");
  }
};

// The address in "192.0.2.1:443", "[2001:db8::1]:443" or "fe80::1%eth0". Other text is returned as it is.
std::string_view bare_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  const bool may_have_port =
      colon != std::string_view::npos && (text.starts_with('[') || text.find(':') == colon);
  if (may_have_port && parse_number<uint16_t>(text.substr(colon + 1))) text = text.substr(0, colon);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  return text.substr(0, text.find('%'));
}

class Geoip : public ValueParser<GeoipOptions> {
 public:
  [[gnu::cold]] Geoip(GeoipOptions options, const BuildContext& build)
      : ValueParser(std::move(options), "ip") {
    if (options_.fields.empty()) wanted_.set();
    for (const Field field : options_.fields) wanted_.set(static_cast<size_t>(field));
    in_option("file", [&] {
      const Fd file = build.host_info.open_file(options_.file);
      database_ =
          shared_data<GeoDatabase>(enrichment::open_file_version(file, options_.file), file, options_.file);
    });
    const std::vector<std::string> languages = database_->languages();
    if (options_.language != "en" && !languages.empty() &&
        std::ranges::count(languages, options_.language) == 0)
      throw Error("the database has no names in {}; {}", quote(options_.language),
                  suggest(options_.language, languages))
          .at("language");
  }

 private:
  using enum Field;
  using Record = GeoDatabase::Record;

  Result describe(std::string_view text, Value& parsed, Context& context) const override {
    std::array<uint8_t, 16> address{};
    if (!text::parse_ip_address(bare_address(trim(text)), address))
      return context.fail("the text is not an IP address");
    Record record = database_->find(address);
    ObjectBuilder object;
    if (record.is_found()) {
      object.add("geo", place_in(record, context));
      object.add("as", system_in(record, context.arena));
    }
    if (record.is_damaged()) return context.fail("the database is damaged");
    parsed = object.finish(context.arena);
    return parsed.members().empty() ? context.unmatched("the address is not in the database") : Result::kPass;
  }

  // The keys are those of the Elastic Common Schema.
  Value place_in(Record& record, Context& context) const {
    Arena& arena = context.arena;
    const auto name = [&](auto... keys) {
      const Value own = record.get({keys..., "names", options_.language.c_str()}, arena);
      return own.is_null() && options_.language != "en" ? record.get({keys..., "names", "en"}, arena) : own;
    };
    const std::string_view country =
        wants(kCountryCode) || wants(kRegionCode) ? record.get({"country", "iso_code"}, arena).text() : "";
    ObjectBuilder geo;
    if (wants(kContinentCode)) geo.add("continent_code", record.get({"continent", "code"}, arena));
    if (wants(kContinentName)) geo.add("continent_name", name("continent"));
    if (wants(kCountryCode)) geo.add("country_iso_code", country);
    if (wants(kCountryName)) geo.add("country_name", name("country"));
    if (wants(kRegionCode) && !country.empty()) {
      const std::string_view region = record.get({"subdivisions", "0", "iso_code"}, arena).text();
      if (!region.empty())
        geo.add("region_iso_code", arena.copy(context.text.assign(country).append("-").append(region)));
    }
    if (wants(kRegionName)) geo.add("region_name", name("subdivisions", "0"));
    if (wants(kCityName)) geo.add("city_name", name("city"));
    if (wants(kPostalCode)) geo.add("postal_code", record.get({"postal", "code"}, arena));
    if (wants(kTimezone)) geo.add("timezone", record.get({"location", "time_zone"}, arena));
    if (wants(kLocation)) {
      const std::array<Member, 2> point = {{{"lat", record.get({"location", "latitude"}, arena)},
                                            {"lon", record.get({"location", "longitude"}, arena)}}};
      if (!point[0].value.is_null() && !point[1].value.is_null())
        geo.add("location", object_of(point, arena));
    }
    return geo.finish(arena);
  }

  Value system_in(Record& record, Arena& arena) const {
    // An Enterprise database has these under "traits".
    const auto get = [&](const char* key) {
      const Value value = record.get({key}, arena);
      return value.is_null() ? record.get({"traits", key}, arena) : value;
    };
    ObjectBuilder system;
    if (wants(kAsNumber)) system.add("number", get("autonomous_system_number"));
    if (wants(kAsOrganization)) {
      ObjectBuilder organization;
      organization.add("name", get("autonomous_system_organization"));
      system.add("organization", organization.finish(arena));
    }
    return system.finish(arena);
  }

  bool wants(Field field) const { return wanted_[static_cast<size_t>(field)]; }

  std::bitset<static_cast<size_t>(kAsOrganization) + 1> wanted_;
  std::shared_ptr<const GeoDatabase> database_;
};

}  // namespace

constexpr InterceptorType geoip_interceptor =
    declare<GeoipOptions, Geoip>("Looks up the place or the network of an IP address in a MaxMind database.");

}  // namespace rollway::interceptors
