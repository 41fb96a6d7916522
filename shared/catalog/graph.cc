#include "shared/catalog/builtin.h"

namespace rollway {

void declare_graph(Catalog& /*catalog*/) {}

}  // namespace rollway
