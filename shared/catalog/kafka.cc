#include "shared/catalog/builtin.h"

namespace rollway {

void declare_kafka(Catalog& /*catalog*/) {}

}  // namespace rollway
