#include "controller/commands/usage/report.h"

#include <bit>
#include <cmath>

#include "shared/base/clip.h"
#include "shared/base/table.h"
#include "shared/base/text.h"
#include "shared/json/escape.h"

namespace rollway::commands {
namespace {

using console::with_commas;
using Rows = std::vector<std::vector<std::string>>;

constexpr double kSecondsInDay = 86'400;

int64_t whole(double number) { return std::llround(number); }

// Gives figures their shares and rates.
struct Scale {
  double total_bytes;
  std::optional<double> seconds;

  Json figures(double bytes, double events) const {
    Json json = Json::object({{"bytes", whole(bytes)},
                              {"share", total_bytes > 0 ? std::round(1e6 * bytes / total_bytes) / 1e6 : 0},
                              {"events", whole(events)}});
    if (seconds) json.set("bytes_per_day", whole(bytes / *seconds * kSecondsInDay));
    return json;
  }
};

Json pattern_json(const Pattern& pattern, const Scale& scale) {
  Json json = scale.figures(pattern.counts.bytes, pattern.counts.events);
  json.set("errors", whole(pattern.counts.error_events));
  json.set("field", pattern.field.empty() ? "@body" : pattern.field);
  json.set("pattern", pattern_text(pattern.example, pattern.tokens));
  json.set("example", pattern.example);
  std::vector<int64_t> numbers = pattern.counts.event_numbers;
  std::ranges::sort(numbers);
  for (const int64_t number : numbers) json.at("event_numbers").push(number);
  return json;
}

std::vector<std::string> notes_of(const UsageSample& sample, const Ranking& ranking, const Savings& savings) {
  std::vector<std::string> notes = sample.notes;
  if (ranking.has_timed_steps)
    notes.emplace_back(
        "Steps that depend on timing, such as throttle and dedupe, let all events pass here. To see their "
        "effect, run usage on a node's channel.");
  for (const SinkTotals& totals : ranking.sinks) {
    if (totals.sink.type == "otlp")
      notes.push_back(fmt::format("sinks.{} sends OTLP, which is estimated as JSON.", totals.sink.name));
  }
  if (ranking.ungrouped.events > 0) {
    notes.push_back(fmt::format(
        "There were too many patterns to keep. {} events of the smallest, with {} of the bytes, are in none.",
        with_commas(whole(ranking.ungrouped.events)),
        console::percent(ranking.bytes > 0 ? ranking.ungrouped.bytes / ranking.bytes : 0)));
  }
  if (ranking.has_more_fields)
    notes.emplace_back("There were too many field names to keep, so the smallest are left out.");
  notes.insert(notes.end(), savings.notes.begin(), savings.notes.end());
  return notes;
}

std::string shortened(std::string_view text, size_t size) {
  const std::string_view head = clip(text, size);
  return escape_for_terminal(printable(head)) + (head.size() < text.size() ? "..." : "");
}

// A tap's bytes are shown for a day, and a file's as they are.
class ReportText {
 public:
  explicit ReportText(const Json& report) : report_(report), is_live_(report.has("seconds")) {}

  std::string text() const {
    std::string text = summary() + patterns() + fields() + steps();
    if (!report_["notes"].is_empty()) text += "\n";
    for (const std::string& note : report_["notes"].texts()) text += escape_for_terminal(note) + "\n";
    return text;
  }

 private:
  static std::string share(const Json& figures) { return console::percent(figures["share"].real()); }
  static std::string events(const Json& figures) { return with_commas(figures["events"].integer()); }
  std::string bytes_heading() const { return is_live_ ? "A DAY" : "BYTES"; }
  std::string size(const Json& bytes) const {
    return format_size(whole(bytes.real() * (is_live_ ? kSecondsInDay / report_["seconds"].real() : 1)));
  }

  std::string summary() const {
    std::string text = escape_for_terminal(report_["subject"].text()) + ": ";
    if (is_live_) {
      text += fmt::format(
          "{} sampled in {:.1f}s.\nAbout {} events reached the sinks: {} a second, or {} a day, before "
          "compression.\n",
          console::counted(report_["records"].integer(), "event"), report_["seconds"].real(), events(report_),
          format_size(report_["bytes_per_second"].integer()), size(report_["bytes"]));
    } else {
      text += fmt::format("{}.\nThe sinks would send {} in {}, before compression.\n",
                          console::counted(report_["records"].integer(), "record"),
                          console::counted(report_["events"].integer(), "event"), size(report_["bytes"]));
    }
    Rows rows{{"SINK", "TYPE", "CODEC", "EVENTS", bytes_heading(), "COMPRESSED"}};
    for (const Json& sink : report_["sinks"].items()) {
      const std::string& compression = sink["compression"].text();
      rows.push_back({sink["name"].text(), sink["type"].text(), sink["codec"].text(), events(sink),
                      size(sink["bytes"]),
                      compression == "none"
                          ? ""
                          : fmt::format("about {} ({})", size(sink["compressed_bytes"]), compression)});
    }
    return text + "\n" + format_table(rows);
  }

  std::string patterns() const {
    constexpr size_t kWidth = 160;
    Rows rows{{"#", "SHARE", bytes_heading(), "EVENTS", "ERRORS", "PATTERN, AND AN EXAMPLE"}};
    int64_t number = 0;
    for (const Json& pattern : report_["patterns"].items()) {
      const int64_t errors = pattern["errors"].integer();
      rows.push_back({std::to_string(++number), share(pattern), size(pattern["bytes"]), events(pattern),
                      errors > 0 ? with_commas(errors) : "", shortened(pattern["pattern"].text(), kWidth)});
      if (pattern["example"] != pattern["pattern"])
        rows.push_back({"", "", "", "", "", "  " + shortened(pattern["example"].text(), kWidth)});
    }
    if (const Json& rest = report_["other_patterns"]; rest["events"].integer() > 0)
      rows.push_back({"", share(rest), size(rest["bytes"]), events(rest), "", "(all others)"});
    return rows.size() > 1 ? "\n" + format_table(rows) : "";
  }

  std::string fields() const {
    constexpr size_t kWidth = 60;
    Rows rows{{"FIELD", "SHARE", bytes_heading(), "EVENTS", "EXAMPLE"}};
    for (const Json& field : report_["fields"].items()) {
      rows.push_back({shortened(field["name"].text(), kWidth), share(field), size(field["bytes"]),
                      events(field), shortened(field["example"].text(), kWidth)});
    }
    return rows.size() > 1 ? "\n" + format_table(rows) : "";
  }

  std::string steps() const {
    if (report_["suggestions"].is_empty()) return "\nThere is no step to suggest.\n";
    std::string text =
        fmt::format("\nSteps for the end of {}. Each was measured by itself.\n",
                    report_.has("source") ? "sources." + report_["source"].text() + ".interceptors"
                                          : "the interceptors of the sources that feed this point");
    for (const Json& saving : report_["suggestions"].items()) {
      text += fmt::format("\nFor {}{}: saves {}{} ({})", escape_for_terminal(saving["for"].text()),
                          saving.has("replaces") ? ", in place of that step" : "", size(saving["bytes"]),
                          is_live_ ? " a day" : "", share(saving));
      if (saving["events"].integer() > 0)
        text += " and " + console::counted(saving["events"].integer(), "event");
      if (const Json& compressed = saving["compressed_bytes"]; !compressed.is_null())
        text += fmt::format("; {} after compression",
                            compressed.integer() > 0 ? "about " + size(compressed) : "nothing");
      text += "\n  " + escape_for_terminal(saving["step"].dump()) + "\n";
    }
    return text;
  }

  const Json& report_;
  const bool is_live_;
};

bool is_unsafe(uint32_t c) {
  // The controls, the marks of direction, and the separators of lines.
  return c < 0x20 || (c >= 0x7F && c <= 0x9F) || c == 0x61C || c == 0x200E || c == 0x200F ||
         (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

Json usage_report(const UsageSample& sample, const Ranking& ranking, const Savings& savings, size_t top) {
  const Scale scale{ranking.bytes, sample.seconds};
  Json report = scale.figures(ranking.bytes, ranking.events);
  report.erase("share");
  report.set("subject", sample.subject);
  if (!sample.is_after_steps) report.set("source", sample.source.name);
  report.set("records", ranking.records);
  if (sample.seconds) {
    report.set("seconds", *sample.seconds);
    report.set("bytes_per_second", whole(ranking.bytes / *sample.seconds));
  }
  for (const char* list : {"sinks", "patterns", "fields", "suggestions"}) report.set(list, Json::list());

  bool compresses = false;
  for (const SinkTotals& totals : ranking.sinks) {
    Json& sink = report.at("sinks").push(scale.figures(totals.bytes, totals.events));
    sink.set("name", totals.sink.name);
    sink.set("type", totals.sink.type);
    sink.set("codec", totals.sink.codec);
    sink.set("compression", totals.sink.compression);
    sink.set("compressed_bytes", whole(totals.compressed_bytes()));
    compresses |= totals.sink.compression != "none";
  }
  PatternCounts rest{.events = ranking.ungrouped.events, .bytes = ranking.ungrouped.bytes};
  for (size_t i = 0; i < ranking.patterns.size(); ++i) {
    if (i < top) {
      report.at("patterns").push(pattern_json(ranking.patterns[i], scale));
    } else {
      rest.add(ranking.patterns[i].counts);
    }
  }
  report.set("other_patterns", scale.figures(rest.bytes, rest.events));
  for (const FieldUsage& usage : std::span(ranking.fields).first(std::min(top, ranking.fields.size()))) {
    Json& field = report.at("fields").push(scale.figures(usage.bytes, usage.events));
    field.set("name", usage.name);
    field.set("example", usage.example);
  }
  for (const Saving& saving : savings.steps) {
    Json& json = report.at("suggestions").push(scale.figures(saving.bytes, saving.events));
    if (compresses) json.set("compressed_bytes", whole(saving.compressed_bytes));
    json.set("for", saving.suggestion.subject);
    if (saving.suggestion.replaces) json.set("replaces", *saving.suggestion.replaces);
    json.set("step", saving.suggestion.step);
  }
  report.set("notes", notes_of(sample, ranking, savings));
  return report;
}

std::string format_report(const Json& report) { return ReportText(report).text(); }

std::string escape_for_terminal(std::string_view text) {
  size_t replaced = 0;
  const std::string valid = repair_utf8(text, replaced);
  std::string safe;
  for (size_t at = 0, size = 0; at < valid.size(); at += size) {
    const auto lead = static_cast<unsigned char>(valid[at]);
    size = std::max(1, std::countl_one(lead));
    uint32_t character = size == 1 ? lead : lead & (0x7F >> size);
    for (size_t i = 1; i < size; ++i) character = character << 6 | (valid[at + i] & 0x3F);
    safe += is_unsafe(character) ? fmt::format("\\u{:04x}", character) : valid.substr(at, size);
  }
  return safe;
}

}  // namespace rollway::commands
