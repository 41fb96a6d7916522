#include "shared/base/units.h"
#include "shared/catalog/builtin.h"

namespace rollway::catalog {
namespace {

void check_file_sink(const Json& options, const topology::Findings& findings) {
  const std::string& path = options["path"].text();
  if (path.empty() || path.ends_with('/')) {
    findings.error("path", "it must name a file; add one, such as \"events.log\"");
  } else if (path.starts_with("%{")) {
    findings.error("path", "a field cannot choose the folder; start with one, as in \"/var/log/%{app}.log\"");
  }
  if (options.has("keep") && !options.has("roll_size") && !options.has("roll_interval")) {
    findings.error("keep", "the file never rolls; set roll_size or roll_interval too");
  }
}

}  // namespace

void declare_storage(topology::Catalog& catalog) {
  using enum topology::ComponentKind;
  catalog.add({kChannel,
               "memory",
               "Holds events in memory. Their source is acknowledged only when a sink has delivered them.",
               {{"capacity", topology::type::size(kKiB), "4MiB",
                 "The memory at which it slows its sources, counting what sinks are sending."}}});
  catalog.add(
      {kChannel,
       "file",
       "Holds events in the data folder. Their source is acknowledged as soon as they are synced.",
       {
           {"capacity", topology::type::size(kKiB), "1GiB", "The disk space at which it slows its sources."},
           {"compression", topology::type::choice({"none", "lz4"}), "none",
            "`lz4` fits several times as many events into the capacity, for more CPU."},
       }});
  catalog.add({kSink,
               "file",
               "Appends one event a line to a file, and syncs it before it acknowledges.",
               {
                   topology::required(
                       "path", topology::type::event_template(),
                       "The file. Missing folders are made. A field's value never adds or leaves a folder."),
                   codec_option(),
                   {"roll_size", topology::type::size(1),
                    "Renames the file, and starts a new one, before it passes this size."},
                   {"roll_interval", topology::type::duration(1s),
                    "Renames the file at each multiple of this on the UTC clock: `1h` rolls on the hour."},
                   {"keep", topology::type::integer(1),
                    "How many rolled files of each path to keep. Without it, all are."},
               },
               check_file_sink});
  catalog.add({kSink, "console", "Prints one event a line to standard output.", {codec_option()}});
  catalog.add({kSink, "null", "Acknowledges events and keeps nothing.", {}});
}

}  // namespace rollway::catalog
