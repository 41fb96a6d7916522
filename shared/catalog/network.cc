#include "shared/catalog/builtin.h"

namespace rollway {

void declare_network(Catalog& /*catalog*/) {}

}  // namespace rollway
