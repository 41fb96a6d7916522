#include "controller/commands/init/starter.h"

#include <fmt/core.h>

#include "shared/base/text.h"
#include "shared/json/json.h"

namespace rollway::commands {
namespace {

// A comment that starts with a quote or a brace is an option that works once the slashes are removed.
constexpr std::string_view kTopology =
    R"(// A Rollway topology: sources read events, channels hold them, and sinks deliver them.
// It is JSON with comments and trailing commas. After a change, run: rollwayctl validate FILE
{{
  "format": 1,
  "name": {0},

  "sources": {{
    "files": {{
      // Follows these files through rotation, and goes on after a restart from where it was.
      "type": "tail",
      "paths": {1},
      // "beginning" also reads what the files hold already; "end" reads only new lines.
      "start": "beginning",

      // To keep a stack trace in one event, name its language, such as java, python or node, or say auto.
      // "multiline": {{"preset": "java"}},

      // Each event passes through these in order. Try them on a sample with: rollwayctl test
      "interceptors": [
        // {{"type": "regex_filter", "regex": " DEBUG ", "exclude": true}},
      ],
      "channels": ["main"],
    }},
  }},

  "channels": {{
    // A line counts as read only once it is delivered, so memory loses nothing that a file still has.
    // The type "file" queues on disk, for outages that last longer than the logs are kept.
    "main": {{"type": "memory", "capacity": "4MiB"}},
  }},

  "sinks": {{
    "out": {{
      "channel": "main",
{2}
      // "raw" writes the line alone; "json" writes its fields too, and the line as "message".
      "codec": "raw",
    }},
  }},
}}
)";

constexpr std::string_view kConsole =
    R"(      // Prints each event. To send to Kafka, put this in the place of the next line:
      //   "type": "kafka", "brokers": ["kafka-1:9092"], "topic": {},
      "type": "console",)";

constexpr std::string_view kKafka = R"(      "type": "kafka",
      "brokers": {},
      // %{{field}} in a topic is taken from each event.
      "topic": {},)";

std::string list_of(std::vector<std::string> texts) {
  for (std::string& text : texts) text = Json(text).dump();
  return "[" + join(texts, ", ") + "]";
}

}  // namespace

std::string starter_topology(const InitOptions& options) {
  const std::string topic = Json(options.topic).dump();
  const std::string sink = options.brokers.empty() ? fmt::format(kConsole, topic)
                                                   : fmt::format(kKafka, list_of(options.brokers), topic);
  return fmt::format(kTopology, Json(options.name).dump(), list_of(options.paths), sink);
}

}  // namespace rollway::commands
