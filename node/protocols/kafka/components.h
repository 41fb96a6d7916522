#pragma once

#include "node/runtime/component.h"

namespace rollway {
namespace kafka {

std::unique_ptr<Source> make_source(const SourceSetup& setup);
std::unique_ptr<Sink> make_sink(const SinkSetup& setup);

}  // namespace kafka

inline void add_kafka(Factories& factories) {
  factories.sources["kafka"] = kafka::make_source;
  factories.sinks["kafka"] = kafka::make_sink;
}

}  // namespace rollway
