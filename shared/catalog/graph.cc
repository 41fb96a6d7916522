#include <fmt/core.h>

#include <algorithm>

#include "shared/base/text.h"
#include "shared/catalog/builtin.h"

namespace rollway {
namespace {

void check_priorities(const Json& options, const Findings& findings) {
  const std::vector<std::string> sinks = options["sinks"].texts();
  for (const JsonMember& priority : options["priority"].members()) {
    if (std::find(sinks.begin(), sinks.end(), priority.key) != sinks.end()) continue;
    findings.error("priority." + priority.key, fmt::format("{} is not in this group; {}", quote(priority.key),
                                                           suggest(priority.key, sinks)));
  }
}

}  // namespace

void declare_graph(Catalog& catalog) {
  using enum ComponentKind;
  catalog.add_common(kSource, {
                                  {"interceptors", type::list(type::component(kInterceptor)), Json::list(),
                                   "What is done to each event, in order."},
                                  {"channels", type::list(type::channel_name()),
                                   "Each gets every event. Short for a `replicating` selector."},
                                  {"selector", type::component(kSelector),
                                   "Which channels get each event, in place of `channels`."},
                              });
  catalog.add_common(kSink, {required("channel", type::channel_name(), "The channel that it reads.")});
  catalog.add_common(
      kSinkGroup,
      {
          required("sinks", type::list(type::sink_name()), "The members: all the sinks of one channel."),
          {"max_penalty", type::duration(1ms), "30s",
           "A failed member rests for a second, and twice as long after each further failure, up to this."},
          {"timeout", type::duration(100ms), "30s",
           "A member that acknowledges nothing for this long has failed, and its batches go to another. It "
           "doubles while none delivers."},
      });
  catalog.add(
      {kSinkGroup,
       "failover",
       "Sends everything to the best sink that works, and returns to a better one when it has recovered.",
       {
           {"priority", type::map(type::integer(-1'000'000, 1'000'000)), Json::object(),
            "The highest goes first. Sinks without one follow, in the order of `sinks`."},
           {"failures", type::integer(1, 1000), 1, "How many failures in a row put a sink to rest."},
       },
       check_priorities});
  catalog.add({kSinkGroup,
               "load_balance",
               "Spreads batches over all the sinks that work, in parallel.",
               {
                   {"selector", type::choice({"round_robin", "random"}), "round_robin",
                    "How the next sink is picked."},
                   {"backoff", type::flag(), true,
                    "Whether a failed sink rests. Otherwise it is used again as soon as it is ready."},
               }});
}

}  // namespace rollway
