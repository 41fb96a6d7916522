#pragma once

#include "shared/topology/catalog.h"

namespace rollway::catalog {

// Every component of this release.
topology::Catalog builtin_catalog();

// Its parts, one file each.
void declare_file_sources(topology::Catalog& catalog);
void declare_network(topology::Catalog& catalog);
void declare_storage(topology::Catalog& catalog);
void declare_kafka(topology::Catalog& catalog);
void declare_graph(topology::Catalog& catalog);

// Options that several components share.
topology::Option codec_option();
topology::Option tls_option();

}  // namespace rollway::catalog
