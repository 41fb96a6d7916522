#include <algorithm>

#include "controller/importers/common/placeholders.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"
#include "shared/interceptors/common/field_ref.h"

namespace rollway::importers::logstash {

Settings settings_of(const Statement& plugin, const Report& report) {
  std::vector<Setting> settings;
  for (const auto& [key, value, location] : plugin.settings.members()) {
    // Logstash joins the lists or the hashes of a setting that is given twice.
    const auto earlier = std::ranges::find(settings, key, &Setting::key);
    if (earlier != settings.end() && earlier->value.kind() == value.kind() &&
        (value.is_list() || value.is_object())) {
      append(earlier->value, value);
    } else {
      settings.push_back({key, value, location.line});
    }
  }
  Settings result(report, settings, plugin.plugin, plugin.line);
  result.ignore({"id"});
  result.tuning({"enable_metric", "periodic_flush"});
  return result;
}

std::pair<std::string, Settings> codec_of(const Settings& plugin, std::string_view fallback) {
  const Setting* codec = plugin.take("codec");
  const Json value = codec != nullptr ? codec->value : Json(fallback);
  const std::string name = value.is_object() ? value["plugin"].text() : value.text();
  const Settings settings = settings_of({plugin.line("codec"), name, value["settings"]}, plugin.report());
  settings.only("charset", "UTF-8", kNoConversion);
  return {name, settings};
}

std::vector<JsonMember> pairs_at(const Settings& settings, std::string_view key) {
  const Setting* setting = settings.take(key);
  if (setting == nullptr) return {};
  if (setting->value.is_object()) return setting->value.members();
  const std::vector<Json>& items = setting->value.items();
  if (!setting->value.is_list() || items.size() % 2 != 0)
    throw settings.failure(key, R"(expected pairs, as in { "a" => "b" })");
  std::vector<JsonMember> pairs;
  for (size_t i = 0; i < items.size(); i += 2) pairs.push_back({items[i].text(), items[i + 1]});
  return pairs;
}

std::string field_of(const std::string& reference) {
  if (contains(reference, "%{"))
    throw Error("the name of a field cannot come from the event, as in {}", quote(reference));
  if (!reference.starts_with('[')) return interceptors::escape_key(reference);
  Strings keys = words_of(reference, "[]");
  if (keys.size() > 1 && keys.back().find_first_not_of("-0123456789") == std::string::npos)
    throw Error("Rollway cannot name an item of a list, as {} does", reference);
  std::ranges::transform(keys, keys.begin(), interceptors::escape_key);
  return join(keys, ".");
}

std::string template_of(const std::string& text) { return translate_template(text, field_of); }

}  // namespace rollway::importers::logstash
