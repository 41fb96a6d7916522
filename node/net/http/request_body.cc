#include "node/net/http/request_body.h"

#include <algorithm>
#include <vector>

#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/compression/zlib_stream.h"

namespace rollway::net {
namespace {

using Algorithm = compression::Decompressor::Algorithm;

constexpr size_t kFirstInflateStep = 256;
constexpr size_t kInflateStep = 64 * kKiB;

std::string inflate_all(std::string_view compressed, Algorithm algorithm, size_t limit) {
  std::string plain;
  // Joined gzip files are one gzip file, and so it is with zstd.
  while (!compressed.empty()) {
    compression::Inflater inflater(algorithm);
    // A step costs its size even if the file has less, so steps start small.
    for (size_t step = kFirstInflateStep; !inflater.is_finished(); step = std::min(2 * step, kInflateStep)) {
      const size_t gained = inflater.inflate(compressed, plain, step);
      if (gained == 0 && !inflater.is_finished()) throw HttpError(400, "the compressed body ends too early");
      if (plain.size() > limit) throw body_too_large(limit);
    }
  }
  return plain;
}

// The codings that a header lists, in the order in which they were applied.
std::vector<std::string> codings_of(const HttpRequest& request, const std::string& header) {
  std::vector<std::string> codings;
  for (const std::string& item : split(lower(request.header(header)), ',')) {
    const std::string_view coding = trim(item);
    if (!coding.empty() && coding != "identity") codings.emplace_back(coding);
  }
  return codings;
}

bool is_zlib(std::string_view coding) {
  return coding == "gzip" || coding == "x-gzip" || coding == "deflate";
}

// How the body was compressed, in that order.
std::vector<Algorithm> compressions_of(const HttpRequest& request) {
  std::vector<std::string> transfer = codings_of(request, "transfer-encoding");
  if (!transfer.empty()) {
    if (transfer.back() != "chunked") {
      throw HttpError(400,
                      "the Transfer-Encoding {} does not end in chunked; for a compressed body, send "
                      "Content-Encoding: gzip",
                      quote(request.header("transfer-encoding")));
    }
    transfer.pop_back();
  }
  for (const std::string& coding : transfer) {
    if (!is_zlib(coding))
      throw HttpError(501, "the Transfer-Encoding {} is not known; use chunked", quote(coding));
  }
  std::vector<Algorithm> algorithms;
  for (const std::string& coding : codings_of(request, "content-encoding")) {
    if (!is_zlib(coding) && coding != "zstd")
      throw HttpError(415, "the Content-Encoding {} is not known; use gzip or zstd", quote(coding));
    algorithms.push_back(is_zlib(coding) ? Algorithm::kZlib : Algorithm::kZstd);
  }
  algorithms.resize(algorithms.size() + transfer.size(), Algorithm::kZlib);
  if (algorithms.size() > 2) throw HttpError(415, "the body is compressed more than twice; compress it once");
  return algorithms;
}

}  // namespace

void check_body_headers(const HttpRequest& request) {
  compressions_of(request);
  if (!request.headers.contains("content-length") && codings_of(request, "transfer-encoding").empty())
    throw HttpError(411, "the body has no length; send Content-Length, or Transfer-Encoding: chunked");
}

std::string take_decompressed_body(HttpRequest& request, size_t limit) {
  std::string body = std::move(request.body);
  for (std::vector<Algorithm> left = compressions_of(request); !left.empty(); left.pop_back())
    body = inflate_all(body, left.back(), limit);
  return body;
}

HttpError body_too_large(size_t limit) {
  return {413, R"(the body is larger than {}; send less at a time, or raise "max_size")", format_size(limit)};
}

}  // namespace rollway::net
