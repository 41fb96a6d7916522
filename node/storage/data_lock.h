#pragma once

#include <string>

#include "shared/base/file.h"

namespace rollway::storage {

// Locks a data folder for as long as the result lives. Throws Error, with the process id of the holder.
Fd lock_data_folder(const std::string& data_dir);

}  // namespace rollway::storage
