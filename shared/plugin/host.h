#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "schemas/rollway_plugin.h"
#include "shared/codec/json_reader.h"
#include "shared/event/field_path.h"
#include "shared/json/json.h"

// Rollway's side of the C interface. Internal to this folder.

struct rollway_field {
  rollway::FieldPath path;
};

struct rollway_call {
  // What create() works on.
  struct Setup {
    const rollway::Json& options;
    std::deque<rollway_field>& fields;
    std::vector<std::string> asked;
    std::optional<std::string> error;
  };

  rollway::Arena& arena;
  rollway::codec::JsonReader& json;
  // Each is null in a call that has none. A function that needs one then does nothing.
  Setup* setup = nullptr;
  std::vector<rollway::Event>* emitted = nullptr;
  rollway::Event* event = nullptr;
  bool is_filtered = false;
};

namespace rollway::plugin {

const rollway_host& plugin_host();

}  // namespace rollway::plugin
