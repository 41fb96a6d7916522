#include "controller/commands/why/why.h"

#include "controller/commands/why/explanation.h"
#include "controller/console/output.h"
#include "controller/model/versions/cache.h"
#include "shared/base/text.h"

namespace rollway::fleet {
namespace {

// The answer shares the node's status record, which is small.
constexpr size_t kLongestPath = 1024;

// Returns once the node's status holds its answer.
const NodeReport& ask(Survey& survey, const std::string& id, const std::string& path, Millis limit) {
  survey.ask_about(path);
  const Instant start = now();
  for (bool is_fresh = false;;) {
    const NodeReport& node = find_node(survey.refresh(), id);
    if (!node.is_serving()) {
      throw Error(
          "{0} is offline, and was last heard {1} ago; for its last report, run: rollwayctl status {0}", id,
          age_of(node.heard_at));
    }
    if (is_fresh && node.status["explanations"].has(path)) return node;
    if (since(start) >= limit) {
      throw Error("{} did not answer within {}; try a longer --timeout", id, format_duration(limit));
    }
    if (!survey.observe({id}))
      throw Error("asking a node needs an operator's credentials; give --zookeeper-auth-file");
    is_fresh = survey.roll_call({id}, limit - since(start)).empty();
  }
}

int run_why(Call& call) {
  const std::string& id = call.operands[0];
  const std::string& path = call.operands[1];
  if (!path.starts_with('/'))
    throw UsageError("{} is relative; give the file's whole path on {}", quote(path), id);
  if (path.size() > kLongestPath) throw UsageError("the path is longer than {} bytes", kLongestPath);
  const Millis limit = call.duration("timeout", 15s);

  DocumentCache documents(call.store());
  const DiagramOf running = [&](const NodeReport& node, const std::string& topology) {
    return diagram_of(documents.get(topology, running_edition(node, topology))->topology);
  };
  Survey survey(call.store());
  // A record holds only UTF-8.
  const std::string question = Json::parse(Json(path).dump()).text();
  const NodeReport node = ask(survey, id, question, limit);
  const Json& readers = node.status["explanations"][question];
  const auto tell = [&] {
    Nodes nodes = survey.refresh();
    nodes[id] = node;
    return tell_story(nodes, node, readers, running);
  };
  Story story = tell();
  if (!story.receivers.empty()) {
    // What the collectors last wrote may be half a minute old.
    survey.ask_about("");
    const std::vector<std::string> silent = survey.roll_call(story.receivers, limit);
    if (!silent.empty()) call.warn(fmt::format("no fresh status came from {}", some_of(silent)));
    story = tell();
  }

  call.answer(Json::object({{"node", id},
                            {"path", path},
                            {"verdict", story.verdict},
                            {"summary", story.summary},
                            {"story", story.lines},
                            {"readers", readers}}));
  if (call.wants_json()) return kDone;
  call.say(story.summary);
  call.say("");
  for (const std::string& line : story.lines) call.say(line);
  return kDone;
}

}  // namespace

Command why_command() {
  return {"why",
          "NODE PATH",
          "Say where a file's lines are: what reads them, how far, and what filters or blocks them.",
          {{"timeout", "TIME", "How long to wait for a node's answer (15s)."}},
          {"why web-1 /var/log/app/error.log"},
          run_why};
}

}  // namespace rollway::fleet
