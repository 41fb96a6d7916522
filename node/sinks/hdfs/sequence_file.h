#pragma once

#include "node/sinks/objects/object_store.h"

namespace rollway::sinks::hdfs {

// Writes version 6 of Hadoop's SequenceFile as Flume's HDFS sink does by default. Each key is a LongWritable
// with the event's time, and each value a BytesWritable with its record. Compression is by blocks of records.
std::unique_ptr<objects::ObjectEncoder> make_sequence_file_encoder(codec::Codec::Form form,
                                                                   compression::Format compression);

// Hadoop's WritableUtils.writeVInt.
void append_vint(uint32_t number, std::string& out);

}  // namespace rollway::sinks::hdfs
