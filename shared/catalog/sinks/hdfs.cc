#include "shared/catalog/sinks/hdfs.h"

#include <algorithm>

#include "shared/base/text.h"
#include "shared/base/url.h"

namespace rollway::catalog::sinks {
namespace {

// With the longest id of a node, a name then still has at most 255 bytes.
constexpr size_t kMaxPrefixSize = 48;
constexpr size_t kMaxSuffixSize = 16;

void check_name_part(std::string_view text, size_t max_size) {
  if (text.find('%') != std::string_view::npos)
    throw Error(
        "it is not a template; put fields and dates in \"path\". Each name has the time and the node");
  if (std::ranges::any_of(text, [](unsigned char c) { return c == '/' || c == ':' || c < ' '; }))
    throw Error("a name in HDFS cannot hold '/', ':' or a control character; take it out");
  if (text.size() > max_size) throw Error("it is longer than {} bytes; shorten it", max_size);
}

}  // namespace

void HdfsOptions::check_url(std::string_view text) {
  const std::string scheme = lower(trim(text).substr(0, trim(text).find("://")));
  if (scheme == "hdfs") {
    throw Error(
        "hdfs:// is the NameNode's RPC port, and this sink uses WebHDFS; write each NameNode's "
        "dfs.namenode.http-address, as in http://namenode:9870, and put the folder in \"path\"");
  }
  if (scheme == "webhdfs" || scheme == "swebhdfs") {
    throw Error("write {}:// in place of {}://, and put the folder in \"path\"",
                scheme == "webhdfs" ? "http" : "https", scheme);
  }
  const Url url = Url::parse(text);
  if (url.login || !url.query.empty())
    throw Error(R"(take the login or the query out of the URL, and set "user" or "delegation_token")");
  constexpr std::string_view kApi = "/webhdfs/v1/";
  if (const size_t api = url.path.find(kApi); api != std::string::npos && api + kApi.size() < url.path.size())
    throw Error("end the URL at /webhdfs/v1, and put the folder in \"path\"");
}

void HdfsOptions::check_path(std::string_view text) {
  if (!text.starts_with('/'))
    throw Error("start it with '/', as in \"/logs/%Y-%m-%d\"; the NameNode belongs in \"url\"");
  std::string literal;  // with '_' for each field
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_field = text.substr(i).starts_with("%{");
    literal += is_field ? '_' : text[i];
    if (is_field) {
      i = std::min(text.find('}', i), text.size());
    } else if (text[i] == '%') {
      ++i;
    }
  }
  if (literal.find(':') != std::string::npos) throw Error("a name in HDFS cannot hold ':'; take it out");
  for (const std::string& name : split(literal, '/')) {
    if (name == "." || name == "..") throw Error("HDFS allows no {} in a path; take it out", quote(name));
  }
}

void HdfsOptions::check_prefix(std::string_view text) {
  check_name_part(text, kMaxPrefixSize);
  if (text.starts_with('.') || text.starts_with('_'))
    throw Error("Hive and Spark skip files whose names start with '.' or '_'; start it otherwise");
}

void HdfsOptions::check_suffix(std::string_view text) { check_name_part(text, kMaxSuffixSize); }

void HdfsOptions::check_permission(std::string_view text) {
  if (text.size() == 4 && text.starts_with('0')) text.remove_prefix(1);
  if (text.size() != 3 || text.find_first_not_of("01234567") != std::string_view::npos)
    throw Error("write three octal digits, such as \"640\"");
}

void HdfsOptions::check(const topology::Findings& findings) const {
  const auto is_https = [](const std::string& url) { return Url::parse(url).is_https; };
  if (std::ranges::any_of(urls, is_https) && !std::ranges::all_of(urls, is_https)) {
    findings.error("url", "a failover would turn encryption off; write https:// for each NameNode");
  } else {
    objects.client.check(urls.front(), findings);
  }
  if (user.empty()) findings.error("user", "it is empty; name a user, or leave it out");
  if (format == FileFormat::kText && file_suffix) {
    for (const auto named : {compression::Format::kGzip, compression::Format::kZstd}) {
      if (named == objects.compression || !file_suffix->ends_with(suffix_of(named))) continue;
      findings.error(
          "file_suffix",
          fmt::format(R"(Hadoop reads such a file as {0}; set "compression" to "{0}")", coding_of(named)));
    }
  }
}

}  // namespace rollway::catalog::sinks
