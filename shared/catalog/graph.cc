#include <fmt/core.h>

#include <algorithm>

#include "shared/base/text.h"
#include "shared/catalog/builtin.h"

namespace rollway::catalog {
namespace {

void check_priorities(const Json& options, const topology::Findings& findings) {
  const std::vector<std::string> sinks = options["sinks"].texts();
  for (const JsonMember& priority : options["priority"].members()) {
    if (std::find(sinks.begin(), sinks.end(), priority.key) != sinks.end()) continue;
    findings.error("priority." + priority.key, fmt::format("{} is not in this group; {}", quote(priority.key),
                                                           suggest(priority.key, sinks)));
  }
}

}  // namespace

void declare_graph(topology::Catalog& catalog) {
  using enum topology::ComponentKind;
  catalog.add_common(kSource,
                     {
                         {"interceptors", topology::type::list(topology::type::component(kInterceptor)),
                          Json::list(), "What is done to each event, in order."},
                         {"channels", topology::type::list(topology::type::channel_name()),
                          "Each gets every event. Short for a `replicating` selector."},
                         {"selector", topology::type::component(kSelector),
                          "Which channels get each event, in place of `channels`."},
                     });
  catalog.add_common(
      kSink, {topology::required("channel", topology::type::channel_name(), "The channel that it reads.")});
  catalog.add_common(
      kSinkGroup,
      {
          topology::required("sinks", topology::type::list(topology::type::sink_name()),
                             "The members: all the sinks of one channel."),
          {"max_penalty", topology::type::duration(1ms), "30s",
           "A failed member rests for a second, and twice as long after each further failure, up to this."},
          {"timeout", topology::type::duration(100ms), "30s",
           "A member that acknowledges nothing for this long has failed, and its batches go to another. It "
           "doubles while none delivers."},
      });
  catalog.add(
      {kSinkGroup,
       "failover",
       "Sends everything to the best sink that works, and returns to a better one when it has recovered.",
       {
           {"priority", topology::type::map(topology::type::integer(-1'000'000, 1'000'000)), Json::object(),
            "The highest goes first. Sinks without one follow, in the order of `sinks`."},
           {"failures", topology::type::integer(1, 1000), 1,
            "How many failures in a row put a sink to rest."},
       },
       check_priorities});
  catalog.add({kSinkGroup,
               "load_balance",
               "Spreads batches over all the sinks that work, in parallel.",
               {
                   {"selector", topology::type::choice({"round_robin", "random"}), "round_robin",
                    "How the next sink is picked."},
                   {"backoff", topology::type::flag(), true,
                    "Whether a failed sink rests. Otherwise it is used again as soon as it is ready."},
               }});
}

}  // namespace rollway::catalog
