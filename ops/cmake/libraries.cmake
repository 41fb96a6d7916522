# The third-party libraries, each as a target lib::NAME. All come from the system.

find_package(Threads REQUIRED)

set(ROLLWAY_RDKAFKA "" CACHE PATH "The prefix of a librdkafka to use in place of the system's")
option(ROLLWAY_SHARED_LIBRARIES "Use the system's shared libraries in a release build too" OFF)

# A release needs only libc. That takes a third off an idle node's memory, and off its size on disk.
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT ROLLWAY_SHARED_LIBRARIES AND NOT ROLLWAY_RDKAFKA)
  set(static_libraries ON)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
  add_link_options(-static-libstdc++ -static-libgcc LINKER:-z,pack-relative-relocs)
endif()

if(ROLLWAY_RDKAFKA)
  set(rdkafka_INCLUDE ${ROLLWAY_RDKAFKA}/include)
  set(rdkafka_PATH ${ROLLWAY_RDKAFKA}/lib/librdkafka.so)
  # The loader will prefer every library there, and librdkafka may need the newer OpenSSL that it came with.
  list(PREPEND CMAKE_LIBRARY_PATH ${ROLLWAY_RDKAFKA}/lib)
endif()

# rollway_find(NAME HEADER LIBRARY... [DEFINES ...]): no LIBRARY means header-only.
function(rollway_find name header)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" DEFINES)
  add_library(lib::${name} INTERFACE IMPORTED)
  find_path(${name}_INCLUDE ${header} REQUIRED)
  target_include_directories(lib::${name} INTERFACE ${${name}_INCLUDE})
  target_compile_definitions(lib::${name} INTERFACE ${arg_DEFINES})
  foreach(library IN LISTS arg_UNPARSED_ARGUMENTS)
    find_library(${library}_PATH ${library} REQUIRED NO_CACHE)
    target_link_libraries(lib::${name} INTERFACE ${${library}_PATH})
  endforeach()
  target_link_libraries(lib::${name} INTERFACE Threads::Threads)
endfunction()

rollway_find(absl_time absl/time/time.h absl_time absl_time_zone absl_civil_time absl_int128)
rollway_find(asio asio.hpp DEFINES ASIO_STANDALONE ASIO_NO_DEPRECATED)
rollway_find(bzip2 bzlib.h bz2)
rollway_find(cli11 CLI/CLI.hpp)
rollway_find(crypto openssl/evp.h crypto)
rollway_find(http_parser http_parser.h http_parser)
# The library is built with these, and its classes differ without them.
rollway_find(httplib httplib.h cpp-httplib
  DEFINES CPPHTTPLIB_OPENSSL_SUPPORT CPPHTTPLIB_ZLIB_SUPPORT CPPHTTPLIB_BROTLI_SUPPORT)
# Debian has it only as a shared library, so rollwayctl shares the C++ runtime with it in a release too.
target_link_libraries(lib::httplib INTERFACE -l:libstdc++.so.6 -l:libgcc_s.so.1)
rollway_find(lz4 lz4.h lz4)
rollway_find(lzma lzma.h lzma)
rollway_find(pcre2 pcre2.h pcre2-8 DEFINES PCRE2_CODE_UNIT_WIDTH=8)
rollway_find(rapidjson rapidjson/reader.h)
rollway_find(rdkafka librdkafka/rdkafka.h rdkafka)
rollway_find(snappy snappy-c.h snappy)
rollway_find(ssl openssl/ssl.h ssl crypto)
rollway_find(yaml yaml-cpp/yaml.h yaml-cpp)
rollway_find(zlib zlib.h z)
rollway_find(zookeeper zookeeper/zookeeper.h zookeeper_mt DEFINES THREADED)
rollway_find(zstd zstd.h zstd)

if(static_libraries)
  # Debian has no archive of fmt or spdlog, and librdkafka's has a second copy of xxHash's names.
  rollway_find(fmt fmt/core.h)
  rollway_find(spdlog spdlog/spdlog.h DEFINES SPDLOG_FMT_EXTERNAL)
  rollway_find(xxhash xxhash.h DEFINES XXH_INLINE_ALL)
  add_library(no_kerberos STATIC ${CMAKE_CURRENT_LIST_DIR}/no_kerberos.c)
  target_link_libraries(lib::rdkafka INTERFACE no_kerberos lib::lz4 lib::ssl lib::zlib lib::zstd)
else()
  rollway_find(fmt fmt/core.h fmt)
  rollway_find(spdlog spdlog/spdlog.h spdlog DEFINES SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL)
  rollway_find(xxhash xxhash.h xxhash)
endif()
# Clang, which the sanitizers use, also spells one of fmt's names otherwise than Debian's build of it.
if(static_libraries OR ROLLWAY_SANITIZE)
  add_library(static_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/static_fmt.cc)
  target_link_libraries(lib::fmt INTERFACE static_fmt)
endif()
if(ROLLWAY_SANITIZE)
  target_compile_options(lib::rapidjson INTERFACE -fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/rapidjson.ignorelist)
endif()
if(ROLLWAY_SANITIZE STREQUAL thread)
  add_library(c11_threads STATIC ${CMAKE_CURRENT_LIST_DIR}/c11_threads.c)
  target_link_libraries(lib::rdkafka INTERFACE c11_threads)
  target_link_options(c11_threads INTERFACE LINKER:--undefined=thrd_create)
endif()
