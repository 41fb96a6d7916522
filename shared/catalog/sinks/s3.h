#pragma once

#include "shared/catalog/common/aws.h"
#include "shared/catalog/common/objects.h"

namespace rollway::catalog::sinks {

topology::TypeOf<std::string> bucket_type();
topology::TypeOf<std::string> key_prefix_type();

struct S3Options : topology::Options {
  static constexpr std::string_view kType = "s3";
  static constexpr const char* kHelp =
      "Writes events as objects to Amazon S3, or to a store with its API. See [S3](s3.md).";

  enum class Addressing { kAuto, kPath, kVirtual };

  std::string bucket = required("bucket", bucket_type(), "The bucket's name. It must exist.");
  std::string prefix =
      option("prefix", key_prefix_type(), "", "The start of each key, such as `logs/%{app}/%Y/%m/%d/`.");
  std::optional<std::string> endpoint =
      option("endpoint", url_type(),
             "The store's URL. By default the node's `AWS_ENDPOINT_URL_S3`, or AWS in `region`.");
  Addressing addressing = option(
      "addressing", Type::choice<Addressing>({"auto", "path", "virtual"}), "auto",
      "Whether the bucket is in the URL's path or in its host. `auto` is `path` with an endpoint, and for a "
      "bucket with a dot in its name.");
  AwsOptions aws{*this};
  std::optional<std::string> storage_class =
      option("storage_class", header_value_type(), "Such as `STANDARD_IA` or `INTELLIGENT_TIERING`.");
  std::optional<std::string> server_side_encryption =
      option("server_side_encryption", Type::choice({"AES256", "aws:kms", "aws:kms:dsse"}),
             "By default `aws:kms` with a `kms_key_id`, and otherwise the bucket's own setting.");
  std::optional<std::string> kms_key_id = option(
      "kms_key_id", header_value_type(), "The id, alias or ARN of the KMS key that encrypts the objects.");
  std::optional<std::string> acl =
      option("acl",
             Type::choice({"private", "bucket-owner-full-control", "bucket-owner-read", "authenticated-read",
                           "aws-exec-read", "public-read", "public-read-write"}),
             "A canned ACL for each object.");
  bool checksum =
      option("checksum", Type::flag(), true,
             "Whether each object is stored with its SHA-256, which Object Lock requires. Turn it off "
             "for a store that refuses the header.");
  ObjectOptions objects{*this};

  void check(const topology::Findings& findings) const;
};

// Whether the bucket's name can be one label of a host name.
bool is_host_label(std::string_view bucket);

}  // namespace rollway::catalog::sinks
