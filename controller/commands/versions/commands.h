#pragma once

#include <vector>

#include "controller/console/command.h"
#include "controller/model/versions/document.h"
#include "controller/model/versions/version_store.h"

namespace rollway::fleet {

// validate, publish and schema.
std::vector<Command> authoring_commands();
// list, history, show and diff.
std::vector<Command> browsing_commands();

// What `apply` shares with `publish`.
std::vector<Flag> publish_flags();
Publication publish_as_asked(Call& call, const Document& document);

// One entry of a target's history as a sentence, without its time and author.
std::string describe_entry(const std::string& topology, const Json& entry);

}  // namespace rollway::fleet
