#include "shared/catalog/builtin.h"

namespace rollway {

void declare_storage(Catalog& /*catalog*/) {}

}  // namespace rollway
