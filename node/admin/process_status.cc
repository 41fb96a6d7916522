#include <sys/resource.h>
#include <unistd.h>

#include "node/admin/metrics.h"
#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::admin {
namespace {

const int64_t kStarted = epoch_millis();

int64_t millis_of(const timeval& time) { return time.tv_sec * 1000 + time.tv_usec / 1000; }

}  // namespace

Json process_status() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  Json status = Json::object({{"started", kStarted},
                              {"cpu_ms", millis_of(usage.ru_utime) + millis_of(usage.ru_stime)},
                              {"most_descriptors", descriptors.rlim_cur}});
  try {
    const std::string resident_pages = split(read_file("/proc/self/statm", kKiB), ' ').at(1);
    status.set("resident_bytes", std::stoll(resident_pages) * ::getpagesize());
    status.set("descriptors", list_folder("/proc/self/fd").size());
  } catch (const Error&) {
    // Reading these takes a descriptor, and a node that has run out needs its other metrics most.
    status.set("descriptors", descriptors.rlim_cur);
  }
  return status;
}

}  // namespace rollway::admin
