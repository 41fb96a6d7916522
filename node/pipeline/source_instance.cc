#include "node/pipeline/source_instance.h"

#include "node/pipeline/source_runner.h"

namespace rollway::pipeline {

bool SourceInstance::has_room() { return slot.has_room(*this); }

void SourceInstance::emit(std::unique_ptr<Batch> batch, Callback on_safe) {
  slot.emit(bound, std::move(batch), std::move(on_safe), source->can_reread());
}

void SourceInstance::drop(std::string_view reason, uint64_t events) { slot.drop(reason, events); }

}  // namespace rollway::pipeline
