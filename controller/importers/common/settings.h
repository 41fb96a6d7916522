#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/report.h"
#include "shared/json/json.h"

namespace rollway::importers {

struct Setting {
  std::string key;  // with dots between its parts
  Json value;
  uint32_t line = 0;
};

// Another tool's settings, each of which must be accounted for. Reading one takes it, and report_unread()
// names those that nothing took, so an importer cannot pass over a line by forgetting it.
//
// It is a view of the keys below a prefix, and copies share what has been taken. A value of the wrong
// kind is reported, and read as absent.
class Settings {
 public:
  using Keys = std::initializer_list<std::string_view>;

  // `owner` stands before the keys in messages, and may be "". The last of two equal keys wins.
  Settings(Report report, std::vector<Setting> settings, std::string owner, uint32_t line);
  // Nested objects become dotted keys, so both spellings read alike. Lists stay whole.
  static Settings of_object(Report report, const Json& object, std::string owner);

  Settings below(std::string_view key) const;
  // Takes a list of objects, and gives each as settings of its own.
  std::vector<Settings> items(std::string_view key) const;

  // Whether there is this key, or any below it.
  bool has(std::string_view key) const;
  // The distinct first parts of the keys, in the order of the file.
  std::vector<std::string> child_keys() const;

  // Null if it is absent. A key that differs only in case is reported, and taken as this one.
  const Setting* take(std::string_view key) const;
  // Everything below `key`, in the order of the file, with the keys that remain after it.
  std::vector<Setting> take_below(std::string_view key) const;

  // Text, or null.
  Json text(std::string_view key) const;
  std::string text(std::string_view key, std::string_view fallback) const;
  // A lone value is a list of one.
  std::vector<std::string> texts(std::string_view key) const;
  bool flag(std::string_view key, bool fallback) const;
  std::optional<int64_t> integer(std::string_view key) const;
  // Throws LineError if it is absent.
  std::string require(std::string_view key) const;
  // Runs `work`, and throws an Error from it again as a LineError about `key`.
  void in_key(std::string_view key, const std::function<void()>& work) const;
  // The required text of `key`, put through a translation that may throw Error.
  std::string translated(std::string_view key,
                         const std::function<std::string(const std::string&)>& translate) const;

  // Each of these takes the keys and all below them, and says `why` of those that are there.
  void note(Keys keys, std::string_view why) const;
  void unsupported(Keys keys, std::string_view why) const;
  void tuning(Keys keys) const;
  // For an option that is carried over only while it has this value, which is usually its default.
  void only(std::string_view key, std::string_view value, std::string_view why) const;

  // These speak of `key`, or of these settings as a whole if it is "" or absent.
  void error_at(std::string_view key, std::string_view message) const;
  void note_at(std::string_view key, std::string_view message) const;
  LineError failure(std::string_view key, std::string_view message) const;
  uint32_t line(std::string_view key = "") const;

  // Reports every key that nothing has taken.
  void report_unread() const;
  // Runs `translate` and then report_unread(). If it throws Error, reports that this `noun` is left out.
  bool try_import(std::string_view noun, const std::function<void()>& translate) const;

  const Report& report() const;

 private:
  struct Table;
  struct Entry;

  std::vector<Entry*> entries(std::string_view key) const;
  std::string subject(std::string_view key) const;
  void check_case(const Entry& entry, std::string_view wanted) const;
  void report_keys(Keys keys, bool is_error, std::string_view why) const;

  std::shared_ptr<Table> table_;
  std::string prefix_;  // "", or ending in a dot
};

}  // namespace rollway::importers
