#include "node/sinks/hdfs/paths.h"

#include <gtest/gtest.h>

#include "tests/support/errors.h"

namespace rollway::sinks::hdfs {
namespace {

TEST(HdfsPaths, AFolderHasNoEmptyNameAndNoColon) {
  EXPECT_EQ(folder_for("/logs//fe80::1/"), "/logs/fe80__1");
  EXPECT_EQ(folder_for("/"), "/");
  EXPECT_EQ(folder_for(""), "/");
}

TEST(HdfsPaths, ANameThatIsTooLongOrReservedIsAFault) {
  EXPECT_EQ(find_path_fault("/logs/" + std::string(255, 'x') + "/.hidden/..."), std::nullopt);
  EXPECT_EQ(find_path_fault("/logs/" + std::string(256, 'x')),
            "the path has a name of 256 bytes, and HDFS allows 255");
  for (const char* path : {"/logs/../etc", "/logs/.", "/logs/.snapshot/a", "/.reserved/raw"})
    EXPECT_TRUE(find_path_fault(path)) << path;
}

TEST(HdfsPaths, FoldersAreOpenToThoseWhoMayReadTheFiles) {
  EXPECT_EQ(folder_permission("644"), "755");
  EXPECT_EQ(folder_permission("0640"), "750");
  EXPECT_EQ(folder_permission("460"), "770");
  EXPECT_EQ(folder_permission("622"), "700");
}

TEST(HdfsPaths, TheUrlHasTheApiOnceAndEncodesThePath) {
  for (const char* server : {"http://a:1", "http://a:1/", "http://a:1/webhdfs/v1", "http://a:1/webhdfs/v1/"})
    EXPECT_EQ(url_of(Url::parse(server), "/d=1/x").target(), "/webhdfs/v1/d=1/x") << server;
  EXPECT_EQ(url_of(Url::parse("http://a/gateway/x"), "/").target(), "/gateway/x/webhdfs/v1/");
  EXPECT_EQ(url_of(Url::parse("http://a"), "/%41?#+; &\xC3\xA9").target(),
            "/webhdfs/v1/%2541%3F%23%2B%3B%20%26%C3%A9");
}

TEST(HdfsPaths, ARedirectKeepsItsQueryAndGetsTheExactPath) {
  const Url asked = Url::parse("http://a:1/webhdfs/v1/x?op=CREATE&delegation=secret");
  const Url target = redirect_target(asked, "http://b:2/webhdfs/v1/a+%C3%A9?op=CREATE", "/a+e\xCC\x81");
  EXPECT_EQ(target.origin(), "http://b:2");
  EXPECT_EQ(target.target(), "/webhdfs/v1/a%2Be%CC%81?op=CREATE");
  EXPECT_EQ(redirect_target(asked, "/upload/7?k=v", "/x").target(), "/upload/7?k=v");
}

TEST(HdfsPaths, ARedirectCannotEndEncryption) {
  const Url asked = Url::parse("https://a:1/webhdfs/v1/x");
  EXPECT_TRUE(redirect_target(asked, "https://b:2/webhdfs/v1/x", "/x").is_https);
  EXPECT_ERROR(redirect_target(asked, "http://b:2/webhdfs/v1/x", "/x"), "http://b:2, which is not encrypted");
  EXPECT_ERROR(redirect_target(asked, "hdfs://b:2/x", "/x"), "must start with http");
}

}  // namespace
}  // namespace rollway::sinks::hdfs
