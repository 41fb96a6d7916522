set(links shared_catalog)
