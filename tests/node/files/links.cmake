set(links shared_catalog lib::zlib)
