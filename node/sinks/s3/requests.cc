#include "node/sinks/s3/requests.h"

#include "shared/base/hash.h"
#include "shared/crypto/encoding.h"

namespace rollway::sinks::s3 {
namespace {

using catalog::sinks::S3Options;
namespace aws = protocols::aws;

// The MD5 of no bytes, in base64.
constexpr const char* kEmptyMd5 = "1B2M2Y8AsgTpgAmY7PhCfg==";

Url bucket_url(const S3Options& options, const std::string& region, const aws::Environment& environment) {
  const std::optional<Url> endpoint =
      options.endpoint ? Url::parse(*options.endpoint) : environment.endpoint("S3");
  Url url = endpoint ? *endpoint : in_option("region", [&] { return aws::regional_endpoint("s3", region); });
  // AWS's certificates cover one label before the endpoint, so a name with a dot must go in the path.
  const bool is_virtual = options.addressing == S3Options::Addressing::kAuto
                              ? !endpoint && catalog::sinks::is_host_label(options.bucket)
                              : options.addressing == S3Options::Addressing::kVirtual;
  if (!is_virtual) return url.below(options.bucket);
  url.address.host = options.bucket + "." + url.address.host;
  return url;
}

// A compressed object is a file of that format. With a Content-Encoding, some clients would unpack it as they
// download it, and keep its suffix.
const char* content_type(const catalog::ObjectOptions& options) {
  switch (options.compression) {
    case compression::Format::kGzip:
      return "application/gzip";
    case compression::Format::kZstd:
      return "application/zstd";
    case compression::Format::kNone:
      break;
  }
  return options.codec.form == codec::Codec::Form::kJson ? "application/x-ndjson" : "text/plain";
}

net::HttpHeaders object_headers(const S3Options& options) {
  net::HttpHeaders headers{{"Content-Type", content_type(options.objects)}};
  const auto add = [&](const char* name, const std::optional<std::string>& value) {
    if (value) headers.emplace_back(name, *value);
  };
  add("X-Amz-Storage-Class", options.storage_class);
  add("X-Amz-Server-Side-Encryption", options.kms_key_id ? options.server_side_encryption.value_or("aws:kms")
                                                         : options.server_side_encryption);
  add("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", options.kms_key_id);
  add("X-Amz-Acl", options.acl);
  return headers;
}

}  // namespace

Bucket Bucket::of(const S3Options& options, const aws::Environment& environment) {
  const std::string region = aws::choose_region(options.aws, environment);
  return {options.bucket, region, bucket_url(options, region, environment), object_headers(options),
          options.checksum};
}

net::HttpCall put_object(const Bucket& bucket, std::string_view key, net::HttpBody body) {
  ROLLWAY_CHECK(body.sha256.has_value());
  net::HttpCall call{
      .method = "PUT", .url = bucket.url.below(percent_encode(key, "/")), .headers = bucket.headers};
  if (bucket.sends_checksum) {
    call.set_header("X-Amz-Sdk-Checksum-Algorithm", "SHA256");
    call.set_header("X-Amz-Checksum-Sha256", crypto::to_base64(crypto::from_hex(*body.sha256).value_or("")));
  }
  call.body = std::move(body);
  return call;
}

net::HttpCall put_mismatched_object(Bucket bucket, std::string_view key) {
  // Some stores take only one checksum, and MD5 is the one that all verify.
  bucket.sends_checksum = false;
  net::HttpBody body = net::HttpBody::of("\n");
  body.sha256 = sha256("");
  net::HttpCall call = put_object(bucket, key, std::move(body));
  call.set_header("Content-MD5", kEmptyMd5);
  return call;
}

net::HttpCall delete_object(const Bucket& bucket, std::string_view key) {
  return {.method = "DELETE", .url = bucket.url.below(percent_encode(key, "/"))};
}

net::HttpCall list_no_objects(const Bucket& bucket) {
  return {.url = Url(bucket.url).add_query("list-type", "2").add_query("prefix", "_rollway-none")};
}

}  // namespace rollway::sinks::s3
