#include "node/sources/files/scanning/rotation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace rollway::sources::files {
namespace {

using Names = std::vector<std::string>;
using enum NameHint;

std::optional<NameHint> hint_for(std::string_view name, std::string_view base) {
  for (const RotationBase& found : rotation_bases(name)) {
    if (found.name == base) return found.hint;
  }
  return std::nullopt;
}

TEST(RotationNames, ACompressedFileThatASinkRolledLeadsBackToItsArchive) {
  EXPECT_TRUE(is_named_after("/x/app.log.20240506T070809.123Z.zst", "/x/app.log.zst"));
  EXPECT_FALSE(is_named_after("/x/app.log.20240506T070809.123Z.zst", "/x/app.log.gz"));
  EXPECT_FALSE(is_named_after("/x/app.log.1.gz", "/x/app.log.gz"));
}

TEST(RotationNames, CommonNamesLeadBackToTheirFile) {
  for (const char* name :
       {"app.log.1", "app.log.12.gz", "app.log.gz", "app.log-20261228", "app.log-20261228-1798422000.zst",
        "app.log-30Dec2026", "app.log.2026-12-28_10.bz2", "app.log.Mon", "app.log.20260506T070809.123Z",
        "app.log.20240506-070809.tmp", "app.log_2026-12-28.xz", "app.log.1.zip",
        "app.log-2026123003.backup"}) {
    EXPECT_EQ(hint_for(name, "app.log"), kSuffixed) << name;
  }
  for (const char* name :
       {"app20261228.log", "app_20261228.log", "app-2026-12-28.log", "app.2026-12-28.0.log.gz",
        "app-27.log.gz", "app-Dec-30-2026.log", "app-12-30-2026-1.log", "app-2026-12-28T10-00-00.000.log",
        "20261228-app.log", "app.log20261228", "app-28122026.log", "app.log.old"}) {
    EXPECT_EQ(hint_for(name, "app.log"), kLikely) << name;
  }
  for (const char* name : {"app-2.log", "app.1.log", "app1.log", "app.log1"})
    EXPECT_EQ(hint_for(name, "app.log"), kWeak) << name;
  EXPECT_EQ(hint_for("app120261228.log", "app1.log"), kLikely);
}

TEST(RotationNames, UnrelatedNamesAreNoRotations) {
  for (const char* name : {"app.log", "app-error.log", "app-error.log.1", "apps.log", "myapp.log.1",
                           "app.err.1", "app-v2.log", "app.log.swp", "app-2026-errors.log", "12-app.log"}) {
    EXPECT_EQ(hint_for(name, "app.log"), std::nullopt) << name;
  }
  EXPECT_EQ(hint_for("node12", "node1"), std::nullopt);
  EXPECT_EQ(hint_for("app-12.log", "app-1.log"), std::nullopt);
}

TEST(RotationNames, SchemeTellsDatesFromCounters) {
  EXPECT_EQ(scheme_of("app-2026-12-28.log.gz"), "app-D.log");
  EXPECT_EQ(scheme_of("app-2027-01-01.3.log"), "app-D.log");
  EXPECT_EQ(scheme_of("app.log-30Dec2026"), "app.log-D");
  EXPECT_EQ(scheme_of("app-2.log"), "app-#.log");
  EXPECT_EQ(scheme_of("/srv/node2/2026-12", true), "/srv/node2/D");
}

// The names in the order that it gives, when the times say the opposite of the order given here.
Names sorted_against_times(const Names& names, const std::string& older = "") {
  Names paths;
  for (const std::string& name : names) paths.push_back("/log/" + name);
  std::vector<RotatedFile> files;
  for (const std::string& path : paths) {
    const auto index = static_cast<int64_t>(files.size());
    files.push_back({path, {.modified = 100 - index, .created = 100 + index}, files.size()});
  }
  sort_rotations(files, "/log/app.log", older.empty() ? "" : "/log/" + older);
  Names sorted;
  for (const RotatedFile& file : files) sorted.push_back(names[file.index]);
  return sorted;
}

TEST(RotationOrder, NamesOutweighModificationTimes) {
  for (const Names& names : std::vector<Names>{
           {"app.log.10.gz", "app.log.9.gz", "app.log.2", "app.log.1"},
           {"app20261231.log", "app20270101.log"},
           {"app.log-30Nov2026", "app.log-01Dec2026", "app.log-31Dec2026.gz", "app.log-01Jan2027"},
           {"app-Dec-30-2026.log", "app-Jan-02-2027.log"},
           {"2026-12/app-30.log.gz", "2026-12/app-31.log.gz", "2027-01/app-01.log.gz"},
           {"app.2026-12-28.9.log", "app.2026-12-28.10.log", "app.2026-12-29.0.log"},
           {"app.log.20240506-070809.gz", "app.log.20240506-110000.gz", "app.log.20240507-000001"},
       }) {
    EXPECT_EQ(sorted_against_times(names), names);
  }
}

TEST(RotationOrder, AnOlderRotationShowsWhichWayNumbersCount) {
  const Names up{"app.log.2", "app.log.3", "app.log.4"};
  EXPECT_EQ(sorted_against_times(up, "app.log.1"), up);
  const Names down{"app.3.log", "app.2.log", "app.1.log"};
  EXPECT_EQ(sorted_against_times(down, "app.4.log"), down);
}

TEST(RotationOrder, TimesDecideWhenADateCouldBeReadTwoWays) {
  EXPECT_EQ(sorted_against_times({"app-01-02-2026.log", "app-02-01-2026.log"}),
            (Names{"app-02-01-2026.log", "app-01-02-2026.log"}));
}

}  // namespace
}  // namespace rollway::sources::files
