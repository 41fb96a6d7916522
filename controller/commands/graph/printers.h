#pragma once

#include <string>

#include "controller/model/diagrams/diagram.h"

// A topology's diagram in three languages. Each escapes the text that comes from the topology.
namespace rollway::commands {

std::string as_text(const model::Diagram& diagram);
std::string as_dot(const model::Diagram& diagram);
std::string as_mermaid(const model::Diagram& diagram);

}  // namespace rollway::commands
