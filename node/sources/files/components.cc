#include "node/sources/files/components.h"

#include "node/sources/files/sources.h"

namespace rollway {

void add_file_sources(Factories& factories) {
  factories.sources["tail"] = make_tail;
  factories.sources["spooldir"] = make_spooldir;
  factories.sources["exec"] = make_exec;
}

}  // namespace rollway
