#pragma once

#include <vector>

#include "controller/console/command.h"
#include "controller/model/versions/document.h"
#include "controller/model/versions/version_store.h"

namespace rollway::commands {

// validate, publish and schema.
std::vector<console::Command> authoring_commands();
// list, history, show and diff.
std::vector<console::Command> browsing_commands();

// What `apply` shares with `publish`.
std::vector<console::Flag> publish_flags();
model::Publication publish_document(console::Call& call, const model::Document& document);

// One entry of a target's history as a sentence, without its time and author.
std::string describe_entry(const std::string& topology, const Json& entry);

}  // namespace rollway::commands
