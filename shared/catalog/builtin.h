#pragma once

#include "shared/topology/catalog.h"

namespace rollway {

// Every component of this release.
Catalog builtin_catalog();

// Its parts, one file each.
void declare_file_sources(Catalog& catalog);
void declare_network(Catalog& catalog);
void declare_storage(Catalog& catalog);
void declare_kafka(Catalog& catalog);
void declare_graph(Catalog& catalog);

// Options that several components share.
Option codec_option();
Option tls_option();

}  // namespace rollway
