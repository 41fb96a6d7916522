#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/config_text.h"
#include "shared/json/json.h"

namespace rollway::importers {

struct Setting {
  std::string key;  // with dots between its parts
  Json value;
  uint32_t line = 0;
};

// Another tool's settings. Reading one marks it as read, and report_unread() reports the others, so an
// importer cannot lose a line by forgetting it.
//
// It is a view of the keys below a prefix, and copies share the marks. A value of the wrong kind is
// reported, and read as absent.
class Settings {
 public:
  using Keys = std::initializer_list<std::string_view>;

  // `owner` stands before the keys in messages, and may be "". The last of two equal keys wins.
  Settings(Report report, std::vector<Setting> settings, std::string owner, uint32_t line);
  // Nested objects become dotted keys, so both spellings read alike. Lists stay whole.
  static Settings of_object(Report report, const Json& object);

  Settings below(std::string_view key) const;
  // Reads a list of objects, and gives each as settings of its own.
  std::vector<Settings> items(std::string_view key) const;

  // Whether there is this key, or any below it.
  bool has(std::string_view key) const { return !entries(key).empty(); }
  // The distinct first parts of the keys, in the order of the file.
  Strings child_keys() const;

  // Null if it is absent. A key that differs only in case is reported, and read as this one.
  const Setting* take(std::string_view key) const;
  // Everything below `key`, in the order of the file, with keys relative to it.
  std::vector<Setting> take_below(std::string_view key) const;

  // Text, or null.
  Json text(std::string_view key) const;
  std::string text(std::string_view key, std::string_view fallback) const;
  // A lone value is a list of one.
  Strings texts(std::string_view key) const;
  bool flag(std::string_view key, bool fallback) const;
  std::optional<int64_t> integer(std::string_view key) const;
  // Throws LineError if it is absent.
  std::string require(std::string_view key) const;

  // Returns what `action` returns. An Error that it throws becomes a LineError about `key`.
  auto in_key(std::string_view key, const auto& action) const {
    try {
      return action();
    } catch (const LineError&) {
      throw;
    } catch (const Error& error) {
      throw failure(key, error.what());
    }
  }
  // The required text of `key`, put through a function that may throw Error.
  std::string translated(std::string_view key, const auto& translate) const {
    return in_key(key, [&] { return translate(require(key)); });
  }

  // Marks keys as read whose values make no difference to Rollway.
  void ignore(Keys keys) const;
  // These report each unread setting at or below the keys, as a note or as an error, and mark it as read.
  void note(Keys keys, std::string_view why) const { report_keys(keys, false, why); }
  void unsupported(Keys keys, std::string_view why) const { report_keys(keys, true, why); }
  void tuning(Keys keys) const { note(keys, "this tuning has no meaning in Rollway"); }
  // Reports an error if `key` is set to anything but `value`, which is usually its default.
  void only(std::string_view key, std::string_view value, std::string_view why) const;

  // These are about `key`, or about these settings as a whole if it is "" or absent.
  void error_at(std::string_view key, std::string_view message) const { report_at(key, true, message); }
  void note_at(std::string_view key, std::string_view message) const { report_at(key, false, message); }
  LineError failure(std::string_view key, std::string_view message) const;
  uint32_t line(std::string_view key = "") const;

  void report_unread() const;
  // Runs `translate` and then report_unread(). If it throws Error, reports that this `noun` is left out,
  // and returns false.
  bool try_import(std::string_view noun, const std::function<void()>& translate) const;

  const Report& report() const { return table_->report; }

 private:
  struct Entry {
    Setting setting;
    size_t order = 0;
    bool is_read = false;
  };

  struct Table {
    Report report;
    std::string owner;
    uint32_t line;
    std::map<std::string, Entry> entries = {};
    // The keys that the importer asked for. They are the suggestions for a misspelt key.
    std::set<std::string> requested = {};
  };

  std::vector<Entry*> entries(std::string_view key) const;

  std::string relative_key(const Entry& entry) const { return entry.setting.key.substr(prefix_.size()); }
  std::string full_key(std::string_view key) const;
  void check_case(const Entry& entry, std::string_view wanted) const;
  void report_at(std::string_view key, bool is_error, std::string_view message) const;
  void report_keys(Keys keys, bool is_error, std::string_view why) const;

  std::shared_ptr<Table> table_;
  std::string prefix_;  // "", or ending in a dot
};

}  // namespace rollway::importers
