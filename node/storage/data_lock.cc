#include "node/storage/data_lock.h"

#include <fcntl.h>

#include <cerrno>

#include "shared/base/error.h"

namespace rollway::storage {

Fd lock_data_folder(const std::string& data_dir) {
  const std::string path = data_dir + "/lock";
  Fd lock = open_file(path, O_RDWR | O_CREAT);
  // A record lock, unlike flock, is not inherited by children, and tells who holds it.
  struct flock whole{};
  whole.l_type = F_WRLCK;
  if (::fcntl(lock.get(), F_SETLK, &whole) == 0) return lock;
  if (errno != EAGAIN && errno != EACCES) throw system_error("cannot lock", path);
  ::fcntl(lock.get(), F_GETLK, &whole);
  throw Error("the data folder {} is in use by process {}; stop it, or give each node its own --data-dir",
              data_dir, whole.l_pid);
}

}  // namespace rollway::storage
