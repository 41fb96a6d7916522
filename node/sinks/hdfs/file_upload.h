#pragma once

#include "node/sinks/hdfs/name_nodes.h"
#include "node/sinks/objects/object_store.h"

namespace rollway::sinks::hdfs {

// One attempt to store a file:
//
// 1. If the final name exists, an earlier attempt has succeeded, and only step 5 is left.
// 2. It makes the folder `.STEM.tmp` beside it. So the NameNode refuses before any content is sent.
// 3. It writes a file of a random name there, through the DataNode that the NameNode redirects to.
// 4. If that file has the body's size, it renames it. HDFS never replaces a file by a rename.
// 5. It deletes the temporary folder, also after a failure.
//
// Each attempt has the same folder, so the last removes what those before a crash left, open or not. Each has
// a file of its own, so a request of an earlier attempt that arrives late cannot rename or replace this
// one's.
//
// `name_nodes` and `options` must outlive it. `file_name` is the final name.
[[nodiscard]] net::Pending upload_file(NameNodes& name_nodes, const catalog::sinks::HdfsOptions& options,
                                       objects::Upload upload, std::string_view file_name,
                                       std::function<void(objects::UploadResult)> done);

}  // namespace rollway::sinks::hdfs
