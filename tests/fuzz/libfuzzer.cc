// What libFuzzer calls. The first argument is the corpus folder, or an input to run again.

#include <cstdint>
#include <filesystem>

#include "shared/base/file.h"
#include "shared/base/hash.h"
#include "shared/log/log.h"
#include "tests/fuzz/target.h"

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  rollway::log::configure(rollway::log::Level::kError, rollway::log::Format::kText);
  if (*argc < 2 || !std::filesystem::is_directory((*argv)[1])) return 0;
  for (const std::string& seed : rollway::fuzz_seeds()) {
    rollway::replace_file(std::string((*argv)[1]) + "/" + rollway::sha256(seed), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  rollway::try_fuzz({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
