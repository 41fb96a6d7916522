#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::flume {

Json import_channel(const Settings& channel) {
  const std::string type = type_of(channel);
  channel.note({"capacity", "memoryCapacity", "overflowCapacity"},
               R"(this counts events; Rollway's "capacity" is in bytes, and a full channel loses nothing)");
  channel.tuning({"transactionCapacity", "keep-alive", "byteCapacityBufferPercentage"});
  if (is_among(type, {"memory", "memorychannel"})) {
    const std::optional<int64_t> bytes = channel.integer("byteCapacity");
    return component("memory", {{"capacity", only_if(bytes >= 1024, size_of(bytes))}});
  }
  if (is_among(type, {"spillablememory", "spillablememorychannel"})) {
    channel.note_at("type", "this becomes a file channel");
    channel.tuning({"overflowTimeout", "overflowDeactivationThreshold", "byteCapacity", "avgEventSize"});
  } else if (!is_among(type, {"file", "filechannel"})) {
    throw channel.failure("type", "Rollway has no " + quote(type) + " channel, only memory and file");
  }
  channel.note(
      {"checkpointDir", "dataDirs", "backupCheckpointDir"},
      "Rollway keeps its queues in --data-dir, and cannot read Flume's; let Flume empty this one first");
  channel.tuning({"checkpointInterval", "checkpointOnClose", "maxFileSize", "minimumRequiredSpace",
                  "fsyncPerTransaction", "fsyncInterval", "useDualCheckpoints", "compressBackupCheckpoint",
                  "use-fast-replay", "use-log-replay-v1", "write-timeout", "checkpoint-timeout"});
  channel.unsupported({"encryption"}, "Rollway does not encrypt queues; encrypt the volume of --data-dir");
  return component("file");
}

}  // namespace rollway::importers::flume
