#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "node/storage/disk.h"
#include "shared/compression/archive_format.h"
#include "shared/compression/compressor.h"

// A compressed file is a row of members: gzip members or zstd frames. Each is complete by itself and has a
// checksum, so the file is valid after each write. Readers stop at the first member that is not whole.
namespace rollway::sinks::file {

// With kNone, the text itself.
std::string make_member(std::string text, compression::Format format);
// The most text whose member takes at most `size` bytes, however badly it compresses.
uint64_t max_text_size(uint64_t size, compression::Format format);

// The part of a file that can be read.
struct WholePart {
  uint64_t size = 0;
  bool ends_in_newline = true;  // or has no text
};

// Blocks, and throws Error if the file cannot be read. It expands only the last megabytes if those are
// whole, since a crash tears no more than the last write.
WholePart find_whole_members(const storage::DiskFile& file, uint64_t size,
                             const compression::ArchiveFormat& format);

}  // namespace rollway::sinks::file
