#pragma once

#include <string>

#include "controller/model/diagrams/diagram.h"

// A topology's diagram in three languages. In each, the topology's own text stays text.
namespace rollway::fleet {

std::string as_text(const Diagram& diagram);
std::string as_dot(const Diagram& diagram);
std::string as_mermaid(const Diagram& diagram);

}  // namespace rollway::fleet
