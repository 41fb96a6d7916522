#pragma once

#include <ftw.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "shared/base/error.h"

namespace rollway {

// A temporary folder that is removed, with all in it, when the test ends.
class Scratch {
 public:
  Scratch() {
    if (::mkdtemp(path_.data()) == nullptr) throw system_error("cannot make", path_);
  }
  ~Scratch() {
    const auto remove = [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); };
    ::nftw(path_.c_str(), remove, 16, FTW_DEPTH | FTW_PHYS);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_ = "/tmp/rollway-test-XXXXXX";
};

}  // namespace rollway
