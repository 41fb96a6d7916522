#pragma once

#include "shared/catalog/common/codec.h"
#include "shared/catalog/common/http.h"

namespace rollway::catalog::sinks {

struct FileOptions : topology::Options {
  static constexpr std::string_view kType = "file";
  static constexpr const char* kHelp =
      "Appends one event a line to a file, and syncs it before it acknowledges.";

  std::string path =
      required("path", Type::event_template(),
               "The file. Missing folders are made. A field's value cannot add a folder or leave one.");
  CodecOption codec{*this};
  std::optional<compression::Format> compression =
      option("compression", compression_type(),
             "Without it, a `path` that ends in `.gz` gets gzip, one in `.zst` gets zstd, and others none.");
  std::optional<Millis> linger =
      option("linger", Type::duration(),
             "A small write starts no sooner than this after the one before it, so that more lines are "
             "compressed together. Without it, 200ms for a compressed file and 0 for others.");
  std::optional<int64_t> roll_size =
      option("roll_size", Type::size(1),
             "Renames the file, and starts a new one, before it passes this size on disk.");
  std::optional<Millis> roll_interval =
      option("roll_interval", Type::duration(1s),
             "Renames the file at each multiple of this on the UTC clock: `1h` rolls on the hour.");
  std::optional<int64_t> keep = option(
      "keep", Type::integer(1), "How many rolled files of each path to keep. Without it, all are kept.");

  compression::Format format_by_suffix() const {
    using enum compression::Format;
    return path.ends_with(suffix_of(kGzip)) ? kGzip : path.ends_with(suffix_of(kZstd)) ? kZstd : kNone;
  }
  compression::Format format() const { return compression.value_or(format_by_suffix()); }
  Millis linger_time() const { return linger.value_or(format() == compression::Format::kNone ? 0ms : 200ms); }

  void check(const topology::Findings& findings) const {
    if (path.empty() || path.ends_with('/')) {
      findings.error("path", "it must name a file; add one, such as \"events.log\"");
    } else if (path.starts_with("%{")) {
      findings.error("path",
                     "a field cannot choose the folder; start with one, as in \"/var/log/%{app}.log\"");
    }
    if (const auto named = format_by_suffix();
        named != format() && named != compression::Format::kNone && format() != compression::Format::kNone) {
      findings.error("compression", fmt::format("the path ends in {}; end it in {}, or leave this out",
                                                suffix_of(named), suffix_of(format())));
    }
    if (keep && !roll_size && !roll_interval)
      findings.error("keep", "the file never rolls; set roll_size or roll_interval too");
  }
};

}  // namespace rollway::catalog::sinks
