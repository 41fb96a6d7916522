#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "node/sources/files/reading/open_file.h"

// Recognises what shred leaves in a file. logrotate's `shred` runs it on each file that it removes. It writes
// over the file several times, with random bytes or with a pattern, up to the end of its last block.
// What touches a file throws Error.
namespace rollway::sources::files {

// Whether a file's first bytes are surely not such. While shred runs, they may be a mix that nothing else
// tells.
bool is_plain_text(std::string_view head);

// Whether a file of a text format holds such bytes. For a short one that is only a guess.
bool looks_shredded(OpenFile& handle);

std::string describe_shredded(const std::string& path);

// After its first pass, a file is of whole blocks or smaller than one.
bool is_size_during_shred(uint64_t size);
// Whether shred could make a file of `before` bytes one of `after`.
bool is_shredded_size(uint64_t before, uint64_t after);

// For a file whose text is gone from an inode that was `was` before: how far shred has written, if it has.
std::optional<uint64_t> shredded_length(OpenFile& handle, const FileStat& was);

}  // namespace rollway::sources::files
