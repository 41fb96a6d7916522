#include "shared/catalog/builtin.h"

namespace rollway {

void declare_file_sources(Catalog& /*catalog*/) {}

}  // namespace rollway
