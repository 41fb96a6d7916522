#include "controller/importers/common/settings.h"

#include <algorithm>

#include "shared/base/digits.h"
#include "shared/base/text.h"

namespace rollway::importers {
namespace {

void flatten(const Json& object, const std::string& prefix, std::vector<Setting>& settings) {
  for (const JsonMember& member : object.members()) {
    if (member.value.members().empty()) {
      settings.push_back({prefix + member.key, member.value, member.key_location.line});
    } else {
      flatten(member.value, prefix + member.key + ".", settings);
    }
  }
}

bool is_scalar(const Json& value) { return !value.is_list() && !value.is_object(); }

// "4, 6-9"
std::string ranges_of(const std::set<uint32_t>& lines) {
  Strings ranges;
  for (const uint32_t line : lines) {
    if (!lines.contains(line - 1)) {
      ranges.push_back(std::to_string(line));
    } else if (!lines.contains(line + 1)) {
      ranges.back() += fmt::format("-{}", line);
    }
  }
  return join(ranges, ", ");
}

}  // namespace

Settings::Settings(Report report, std::vector<Setting> settings, std::string owner, uint32_t line)
    : table_(std::make_shared<Table>(Table{std::move(report), std::move(owner), line})) {
  size_t order = 0;
  for (Setting& setting : settings) {
    const auto [place, is_new] = table_->entries.try_emplace(setting.key);
    if (!is_new) note_at(setting.key, fmt::format("line {} sets this again, and overrides it", setting.line));
    place->second = {std::move(setting), order++};
  }
}

Settings Settings::of_object(Report report, const Json& object) {
  std::vector<Setting> settings;
  flatten(object, "", settings);
  return {std::move(report), std::move(settings), "", object.location.line};
}

Settings Settings::below(std::string_view key) const {
  Settings inner = *this;
  // An empty section, such as "ndjson: ~", is a setting of its own, which counts as read now.
  if (const auto own = table_->entries.find(inner.prefix_.append(key)); own != table_->entries.end()) {
    const Json& value = own->second.setting.value;
    if (value.is_null() || value.is_object()) own->second.is_read = true;
  }
  inner.prefix_ += '.';
  return inner;
}

std::vector<Settings> Settings::items(std::string_view key) const {
  std::vector<Settings> items;
  const Setting* list = take(key);
  if (list == nullptr) return items;
  if (!list->value.is_list() && !list->value.is_null()) error_at(key, "expected a list; this is left out");
  for (const Json& item : list->value.items()) {
    if (item.is_object()) {
      items.push_back(of_object(report(), item));
    } else {
      report().error(item.location.line, full_key(key) + ": expected an object; this item is left out");
    }
  }
  return items;
}

// The key itself and those below it, in any case. "" gives all.
std::vector<Settings::Entry*> Settings::entries(std::string_view key) const {
  std::vector<Entry*> found;
  const std::string wanted = lower(key);
  for (auto it = table_->entries.lower_bound(prefix_);
       it != table_->entries.end() && it->first.starts_with(prefix_); ++it) {
    const std::string_view rest = std::string_view(it->first).substr(prefix_.size());
    const std::string start = lower(rest.substr(0, key.size() + 1));
    if (key.empty() || start == wanted || start == wanted + ".") found.push_back(&it->second);
  }
  std::ranges::sort(found, {}, &Entry::order);
  return found;
}

Strings Settings::child_keys() const {
  Strings children;
  std::set<std::string> seen;
  for (const Entry* entry : entries("")) {
    const std::string key = relative_key(*entry);
    const std::string child = key.substr(0, key.find('.'));
    if (seen.insert(child).second) children.push_back(child);
  }
  return children;
}

void Settings::check_case(const Entry& entry, std::string_view wanted) const {
  const std::string written = relative_key(entry);
  if (written.starts_with(wanted)) return;
  error_at(written, fmt::format("keys are case-sensitive, so this had no effect; it is imported as {}",
                                quote(std::string(wanted) + written.substr(wanted.size()))));
}

const Setting* Settings::take(std::string_view key) const {
  const std::string whole = prefix_ + std::string(key);
  table_->requested.insert(whole);
  if (const auto exact = table_->entries.find(whole); exact != table_->entries.end()) {
    exact->second.is_read = true;
    return &exact->second.setting;
  }
  for (Entry* entry : entries(key)) {
    if (entry->setting.key.size() != whole.size()) continue;
    check_case(*entry, key);
    entry->is_read = true;
    return &entry->setting;
  }
  return nullptr;
}

std::vector<Setting> Settings::take_below(std::string_view key) const {
  const size_t cut = prefix_.size() + (key.empty() ? 0 : key.size() + 1);
  std::vector<Setting> taken;
  for (Entry* entry : entries(key)) {
    const Setting& setting = entry->setting;
    const bool is_blank = setting.value.is_null() || setting.value.is_object();
    if (setting.key.size() < cut && !is_blank) continue;
    check_case(*entry, key);
    entry->is_read = true;
    if (setting.key.size() >= cut) taken.push_back({setting.key.substr(cut), setting.value, setting.line});
  }
  return taken;
}

Json Settings::text(std::string_view key) const {
  const Setting* setting = take(key);
  if (setting == nullptr || setting->value.is_null()) return {};
  if (is_scalar(setting->value)) return setting->value.text();
  error_at(key, "expected one value; this is left out");
  return {};
}

std::string Settings::text(std::string_view key, std::string_view fallback) const {
  const Json value = text(key);
  return value.is_null() ? std::string(fallback) : value.text();
}

Strings Settings::texts(std::string_view key) const {
  const Setting* setting = take(key);
  if (setting == nullptr || setting->value.is_null()) return {};
  const Json& value = setting->value;
  if (is_scalar(value)) return {value.text()};
  if (value.is_list() && std::ranges::all_of(value.items(), is_scalar)) return value.texts();
  error_at(key, "expected a list of plain values; this is left out");
  return {};
}

bool Settings::flag(std::string_view key, bool fallback) const {
  const Json value = text(key);
  if (value.is_null()) return fallback;
  const std::string word = lower(value.text());
  if (word != "true" && word != "false")
    error_at(key, quote(value.text()) + " is neither true nor false; it is imported as false");
  return word == "true";
}

std::optional<int64_t> Settings::integer(std::string_view key) const {
  const Json value = text(key);
  if (value.is_null()) return std::nullopt;
  std::string_view digits = value.text();
  if (digits.starts_with('+')) digits.remove_prefix(1);
  const auto number = parse_number<int64_t>(digits);
  // Callers scale it to bytes or milliseconds.
  constexpr int64_t kMaxSize = 1'000'000'000'000'000;
  if (number && *number <= kMaxSize && *number >= -kMaxSize) return number;
  error_at(key, quote(value.text()) + " is not a number, and is left out; write up to 15 digits");
  return std::nullopt;
}

std::string Settings::require(std::string_view key) const {
  const Json value = text(key);
  if (value.is_null()) throw failure("", "the setting " + quote(key) + " is missing");
  return value.text();
}

void Settings::ignore(Keys keys) const {
  for (const std::string_view key : keys) take(key);
}

void Settings::report_keys(Keys keys, bool is_error, std::string_view why) const {
  for (const std::string_view key : keys) {
    table_->requested.insert(prefix_ + std::string(key));
    for (Entry* entry : entries(key)) {
      if (!std::exchange(entry->is_read, true)) report_at(relative_key(*entry), is_error, why);
    }
  }
}

void Settings::only(std::string_view key, std::string_view value, std::string_view why) const {
  const Json given = text(key);
  if (!given.is_null() && lower(given.text()) != lower(value)) error_at(key, why);
}

std::string Settings::full_key(std::string_view key) const {
  std::string path = prefix_ + std::string(key);
  if (path.ends_with('.')) path.pop_back();
  return table_->owner + (table_->owner.empty() || path.empty() ? "" : ".") + path;
}

// The line of a component as a whole is that of its "type", or else of its first setting.
uint32_t Settings::line(std::string_view key) const {
  const auto exact = table_->entries.find(prefix_ + std::string(key.empty() ? "type" : key));
  if (exact != table_->entries.end() && (!key.empty() || !prefix_.empty())) return exact->second.setting.line;
  if (key.empty() && prefix_.empty()) return table_->line;
  const std::vector<Entry*> found = entries(key);
  if (!found.empty()) return found.front()->setting.line;
  return key.empty() ? table_->line : line();
}

LineError Settings::failure(std::string_view key, std::string_view message) const {
  const std::string about = full_key(key);
  return {line(key), fmt::format("{}{}{}", about, about.empty() ? "" : ": ", message)};
}

void Settings::report_at(std::string_view key, bool is_error, std::string_view message) const {
  report().add(is_error, line(key), failure(key, message).what());
}

void Settings::report_unread() const {
  Strings known;
  for (auto it = table_->requested.lower_bound(prefix_);
       it != table_->requested.end() && it->starts_with(prefix_); ++it)
    known.push_back(it->substr(prefix_.size()));
  // Among the keys of a whole file, the nearest is more often wrong than right.
  constexpr size_t kMaxCandidates = 200;
  if (known.size() > kMaxCandidates) known.clear();
  for (Entry* entry : entries("")) {
    if (std::exchange(entry->is_read, true)) continue;
    const std::string written = relative_key(*entry);
    const std::string likely = closest(written, known);
    error_at(written, likely.empty() || likely == written
                          ? "this setting is unknown or has no equivalent, and is left out"
                          : "this setting is unknown, and is left out; did you mean " + quote(likely) + "?");
  }
}

bool Settings::try_import(std::string_view noun, const std::function<void()>& translate) const {
  try {
    in_key("", translate);
  } catch (const LineError& error) {
    std::set<uint32_t> lines{error.line};
    for (Entry* entry : entries("")) {
      entry->is_read = true;
      lines.insert(entry->setting.line);
    }
    report().error(error.line, fmt::format("{}; the {} is left out{}", error.what(), noun,
                                           lines.size() > 1 ? " (lines " + ranges_of(lines) + ")" : ""));
    return false;
  }
  report_unread();
  return true;
}

}  // namespace rollway::importers
