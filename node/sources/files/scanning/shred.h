#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "node/sources/files/reading/open_file.h"

// Recognises what shred leaves in a file. With its `shred` directive, logrotate runs it on each file that it
// removes. It overwrites the file several times, with random bytes or a pattern, up to the end of the last
// block. Functions that read throw Error.
namespace rollway::sources::files {

// Whether a file's first bytes are certainly text. While shred runs, they may be a mix of several passes.
bool is_plain_text(std::string_view head);

// Whether a text log looks shredded. For a short file this is only a guess.
bool looks_shredded(OpenFile& handle);

std::string describe_shredded(const std::string& path);

// After its first pass, a file is of whole blocks or smaller than one.
bool is_size_during_shred(uint64_t size);
// Whether shred could make a file of `before` bytes one of `after`.
bool is_shredded_size(uint64_t before, uint64_t after);

// How far shred has overwritten an inode whose earlier stat is `was`; nullopt if it has not.
std::optional<uint64_t> shredded_length(OpenFile& handle, const FileStat& was);

}  // namespace rollway::sources::files
