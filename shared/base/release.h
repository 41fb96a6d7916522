#pragma once

namespace rollway {

// This build's release number, such as "0.1.0".
const char* release();

}  // namespace rollway
