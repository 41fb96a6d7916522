#include "shared/text/grok.h"

#include <gtest/gtest.h>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::text {
namespace {

using enum Regex::Result;
using Texts = std::vector<std::string>;

// Each capture that is not empty, as "field=text" and in the pattern's order, with ";" between.
std::string captured(std::string_view pattern, std::string_view text) {
  const Grok grok = Grok::compile(pattern, {});
  Matcher matcher;
  if (matcher.first(grok.regex, text) != kMatch) return "no match";
  Texts fields;
  for (const Grok::Capture& capture : grok.captures) {
    const std::string_view value = matcher.group(capture.group);
    if (!value.empty()) fields.push_back(fmt::format("{}={}", capture.field, value));
  }
  return join(fields, ";");
}

TEST(Grok, EveryBuiltInPatternCompiles) {
  for (const auto& [name, pattern] : builtin_grok_patterns()) {
    EXPECT_NO_THROW(Grok::compile("%{" + name + "}", {})) << name;
  }
}

TEST(Grok, BuiltInPatternsTakeWholeValuesAndNoOthers) {
  struct Case {
    std::string name;
    Texts good;
    Texts bad;
  };
  const std::vector<Case> cases = {
      {"NUMBER", {"0", "-1.5", "+.5", "007"}, {"1.", "1e5", "-"}},
      {"POSINT", {"1", "90"}, {"0", "-1"}},
      {"IPV4", {"0.0.0.0", "255.249.199.10"}, {"256.1.1.1", "1.1.1", "1.1.1.1000"}},
      {"IPV6",
       {"::", "::1", "fe80::1%eth0", "1:2:3:4:5:6:7:8", "::ffff:10.0.0.1", "2001:db8::"},
       {"12:30:45", "1::2::3", "12345::1", "1:2:3:4:5:6:7:8:9"}},
      {"IPORHOST", {"10.0.0.1", "::1", "db-1.example.org", "cafe"}, {"-a", "a..b"}},
      {"HOSTPORT", {"a:80", "[::1]:443"}, {"a:", "a"}},
      {"MAC", {"00:1a:2B:3c:4d:5e", "001a.2b3c.4d5e"}, {"00:1a:2b"}},
      {"UUID", {"123e4567-e89b-12d3-a456-426614174000"}, {"123e4567-e89b-12d3-a456-42661417400"}},
      {"EMAILADDRESS", {"a.b+c@example.org"}, {"a@", "@b"}},
      {"URI", {"https://u:p@example.org:8/a/b?c=d#e", "file:///a"}, {"/a/b"}},
      {"QS", {R"("a \" b")", "''", "`a`", "\"a\\\nb\""}, {R"("a)"}},
      {"LOGLEVEL", {"INFO", "Warning", "err", "INF", "WAR", "Cri", "FINEST"}, {"INFOS", "iNFO", "fine"}},
      {"MONTH", {"Jan", "February", "sept", "DEC", "Okt", "März", "Mai", "Dezember"}, {"Janu"}},
      {"DAY", {"Mon", "Wednesday", "Thu", "Saturday"}, {"Mo"}},
      {"TIMESTAMP_ISO8601",
       {"2024-05-06T07:08:09Z", "2024-12-31 23:59:60,123+01:00", "2024-05-06T07:08", "24-05-06T070809+0100"},
       {"2024-13-06T07:08:09", "2024-05-06"}},
      {"SYSLOGTIMESTAMP", {"May  6 07:08:09", "Dec 31 23:00:00"}, {"May 32 07:08:09"}},
      {"HTTPDATE", {"06/May/2024:07:08:09 +0200"}, {"06/05/2024:07:08:09 +0200"}},
      {"TIME", {"9:15:02:481", "23:59:60", "07:08:9", "07:08:09,5"}, {"07:08", "24:00:00"}},
      {"TZ", {"UTC", "PDT", "CEST", "GMT"}, {"INFO"}},
      {"HOSTNAME", {"example.org.", "a-1"}, {"a_b", std::string(64, 'a')}},
      {"PATH",
       {"/a/b,c:1", "/srv/données", R"(C:\Program Files\a b.txt)", R"(\\host\share)"},
       {"/a=b", "a/b"}},
      {"URN", {"urn:isbn:0-19", "urn:a:%2F"}, {"urn:-a:b", "urn:a:%zz"}},
      {"COMMONMAC", {"00:1a:2b:3c:4d:5e"}, {"00-1a-2b-3c-4d-5e"}},
      {"BASE16FLOAT", {"0x1f.8", "ff"}, {"0x", "g"}},
      {"DATESTAMP_RFC2822", {"Mon, 6 May 2024 07:08:09 +0200"}, {"6 May 2024 07:08:09"}},
      {"DATESTAMP_OTHER", {"Mon May  6 07:08:09 UTC 2024"}, {"Mon May 6 07:08:09 2024"}},
      {"DATESTAMP_EVENTLOG", {"20240506070809"}, {"20241306070809"}},
      {"JAVATHREAD", {"TP-Processor12"}, {"main"}},
      {"JAVACLASS", {"a.b.Outer$Inner", "Main"}, {"1a.B"}},
  };
  for (const auto& [name, good, bad] : cases) {
    const Regex whole = Grok::compile("^%{" + name + "}$", {}).regex;
    for (const std::string& text : good) EXPECT_EQ(whole.search(text), kMatch) << name << " " << text;
    for (const std::string& text : bad) EXPECT_EQ(whole.search(text), kNoMatch) << name << " " << text;
  }
}

TEST(Grok, RefusesCyclesAndExplosions) {
  EXPECT_THROW(Grok::compile("%{A}", {{"A", "x%{B}"}, {"B", "%{A}"}}), Error);
  GrokLibrary doubling = {{"P0", ""}};
  for (int i = 1; i <= 40; ++i) doubling[fmt::format("P{}", i)] = fmt::format("%{{P{0}}}%{{P{0}}}", i - 1);
  EXPECT_THROW(Grok::compile("%{P40}", doubling), Error);
}

TEST(Grok, DataSpansTheLinesOfARecord) {
  EXPECT_EQ(captured("%{LOGLEVEL:l} %{GREEDYDATA:t}", "ERROR gone\n\tat a.B"), "l=ERROR;t=gone\n\tat a.B");
  EXPECT_EQ(captured("<%{DATA:t}>(?<rest>.*)", "<a\nb>c\nd"), "t=a\nb;rest=c");
}

TEST(Grok, PartsEndWhereLogstashEndsThem) {
  EXPECT_EQ(captured("%{LOGLEVEL:l}", "LOG_WARNING_1"), "l=WARNING");
  EXPECT_EQ(captured("%{ISO8601_TIMEZONE:z}", "2024-05-06 07:08:09-03"), "z=-03");
  EXPECT_EQ(captured("%{TIMESTAMP_ISO8601:t}", "2024-05-06 07:08:09.123456+02 x"),
            "t=2024-05-06 07:08:09.123456+02");
  EXPECT_EQ(captured("%{PATH:p}", "open /a/b.c:12?x"), "p=/a/b.c:12");
  EXPECT_EQ(captured("%{URIHOST:h}", "db.test:5432/x"), "h=db.test:5432;port=5432");
  EXPECT_EQ(captured("%{HOSTNAME:h}-%{INT:n}_", "web-a-12_x"), "h=web-a;n=12");
  EXPECT_EQ(captured("%{GREEDYDATA:t}%{NUMBER:n}", "by -15"), "t=by ;n=-15");
  EXPECT_EQ(captured("%{IP:a}:%{INT:p}", "2001:db8::1:80"), "a=2001:db8::1;p=80");
}

TEST(Grok, AccessLogsFindTheClientAfterAnyPrefix) {
  const std::string rest = R"( [05/Jan/2024:06:07:08 +0100] "GET /a\"b HTTP/1.1" 200 5 "-" "-")";
  const std::string fields = R"(timestamp=05/Jan/2024:06:07:08 +0100;verb=GET;request=/a\"b;httpversion=1.1;)"
                             "response=200;bytes=5";
  for (const std::string prefix :
       {"", "shop.test:443 ", "Jan  5 06:07:08 web1 httpd: ", "web1 - ", "10.1.1.1, "}) {
    for (const std::string client : {"192.0.2.7", "2001:db8::7", "my_host.test", "unix:"}) {
      for (const std::string user : {"kim", "kim 2 lee", R"(CORP\kim)"}) {
        const std::string line = fmt::format("{}{} - {}{}", prefix, client, user, rest);
        EXPECT_EQ(captured("%{COMMONAPACHELOG}", line),
                  fmt::format("clientip={};ident=-;auth={};{}", client, user, fields));
        EXPECT_EQ(captured("%{NGINXACCESS}", line),
                  fmt::format("clientip={};auth={};{}", client, user, fields));
      }
    }
  }
  EXPECT_EQ(captured("%{HTTPD_COMMONLOG}", R"(::1 - - [05/Jan/2024:06:07:08 +0100] "\x16\x03" - -)"),
            R"(clientip=::1;ident=-;auth=-;timestamp=05/Jan/2024:06:07:08 +0100;rawrequest=\x16\x03)");
}

TEST(Grok, ReadsApacheErrorLogs) {
  EXPECT_EQ(captured("^%{HTTPD_ERRORLOG}", "[Fri Jan 05 06:07:08 2024] [error] [client 192.0.2.7] no file"),
            "timestamp=Fri Jan 05 06:07:08 2024;loglevel=error;clientip=192.0.2.7;@body=no file");
  EXPECT_EQ(captured("^%{HTTPD_ERRORLOG}",
                     "[Fri Jan 05 06:07:08.5 2024] [proxy:warn] [pid 7:tid 8] (111)Refused: "
                     "[client 192.0.2.7:99] AH00957: no backend"),
            "timestamp=Fri Jan 05 06:07:08.5 2024;module=proxy;loglevel=warn;pid=7;tid=8;proxy_errorcode=111;"
            "proxy_message=Refused;clientip=192.0.2.7;clientport=99;errorcode=AH00957;@body=no backend");
}

TEST(Grok, ReadsSyslogLinesWithOrWithoutATag) {
  EXPECT_EQ(captured("^%{SYSLOGLINE}", "Mar  4 05:01:01 box last one repeated"),
            "timestamp=Mar  4 05:01:01;logsource=box;@body=last one repeated");
  EXPECT_EQ(captured("^%{SYSLOGLINE}", "<134>Mar  4 05:01:01 box [Pool] idle"),
            "priority=134;timestamp=Mar  4 05:01:01;logsource=box;@body=[Pool] idle");
  EXPECT_EQ(
      captured("^%{SYSLOGLINE}", "2024-03-04T05:01:01Z <4.6> box a:b[7]: c: d"),
      "timestamp8601=2024-03-04T05:01:01Z;facility=4;priority=6;logsource=box;program=a:b;pid=7;@body=c: d");
  EXPECT_EQ(captured("^%{CRONLOG}", "Mar  4 05:01:01 box cron: (root) CMD (sync)"),
            "timestamp=Mar  4 05:01:01;logsource=box;program=cron;user=root;action=CMD;@body=sync");
  EXPECT_EQ(
      captured("^%{SYSLOGPAMSESSION}", "Mar  4 05:01:01 box su: pam_a(su:b): session opened for user c by d"),
      "timestamp=Mar  4 05:01:01;logsource=box;program=su;@body=pam_a(su:b): session opened for user c by d;"
      "pam_module=pam_a;pam_caller=su:b;pam_session_state=opened;username=c;pam_by=d");
  EXPECT_EQ(captured("^%{SYSLOG5424LINE}", R"(<14>1 - box app - - [a b="] "][c] hi [x] y)"),
            R"(syslog5424_pri=14;syslog5424_ver=1;syslog5424_host=box;syslog5424_app=app;)"
            R"(syslog5424_sd=[a b="] "][c];syslog5424_msg=hi [x] y)");
  EXPECT_EQ(captured("^%{SYSLOG5424LINE}", "<14>1 - - - 7 - -"),
            "syslog5424_pri=14;syslog5424_ver=1;syslog5424_proc=7");
}

TEST(Grok, ReadsJavaLogs) {
  EXPECT_EQ(captured("^%{JAVASTACKTRACEPART}", "\tat a.B$C.<init>(B.java:7)"),
            "class=a.B$C;method=<init>;file=B.java;line=7");
  EXPECT_EQ(captured("^%{CATALINALOG}", "Mar 4, 2024 5:01:01 PM a.B start\nINFO: up"),
            "timestamp=Mar 4, 2024 5:01:01 PM;class=a.B;logmessage=start\nINFO: up");
  EXPECT_EQ(captured("^%{TOMCATLOG}", "2024-03-04 05:01:01,250 -0500 | WARN | a.B - slow"),
            "timestamp=2024-03-04 05:01:01,250 -0500;level=WARN;class=a.B;logmessage=slow");
}

TEST(Grok, ReadsHaproxyLogs) {
  const std::string start =
      "Mar  4 05:01:01 lb haproxy[7]: 192.0.2.7:99 [04/Mar/2024:05:01:02.250] in~ pool/s1 ";
  const std::string first =
      "syslog_timestamp=Mar  4 "
      "05:01:01;syslog_server=lb;program=haproxy;pid=7;client_ip=192.0.2.7;client_port=99;"
      "accept_date=04/Mar/2024:05:01:02.250;haproxy_monthday=04;haproxy_month=Mar;haproxy_year=2024;"
      "haproxy_time=05:01:02;haproxy_hour=05;haproxy_minute=01;haproxy_second=02;haproxy_milliseconds=250;"
      "frontend_name=in~;backend_name=pool;server_name=s1;";
  const std::string counts = "actconn=1;feconn=2;beconn=3;srvconn=4;retries=+5;srv_queue=6;backend_queue=7";
  EXPECT_EQ(captured("^%{HAPROXYTCP}$", start + "0/-1/+9 80 cD 1/2/3/4/+5 6/7"),
            first +
                "time_queue=0;time_backend_connect=-1;time_duration=+9;bytes_read=80;termination_state=cD;" +
                counts);
  EXPECT_EQ(captured("^%{HAPROXYHTTP}$",
                     start + R"(1/2/3/4/10 200 80 - - ---- 1/2/3/4/+5 6/7 {a|b} {c} "GET /x?y HTTP/1.1")"),
            first +
                "time_request=1;time_queue=2;time_backend_connect=3;time_backend_response=4;time_duration=10;"
                "http_status_code=200;bytes_read=80;captured_request_cookie=-;captured_response_cookie=-;"
                "termination_state=----;" +
                counts +
                ";captured_request_headers=a|b;captured_response_headers=c;http_verb=GET;http_request=/x?y;"
                "http_version=1.1");
}

TEST(Grok, ReadsDatabaseLogs) {
  EXPECT_EQ(captured("^%{POSTGRESQL}", "03/04/2024 05:01:01 CET kim 5f.1a 77"),
            "timestamp=03/04/2024 05:01:01;user_id=kim;connection_id=5f.1a;pid=77");
  EXPECT_EQ(captured("^%{REDISLOG}", "[7] 04 Mar 05:01:01.250 * saved"),
            "pid=7;timestamp=04 Mar 05:01:01.250");
  EXPECT_EQ(captured("^%{REDISMONLOG}", R"(1700000000.25 [0 192.0.2.7:99] "get" "k")"),
            R"(timestamp=1700000000.25;database=0;client=192.0.2.7;port=99;command=get;params="k")");
}

TEST(Grok, ReadsAwsLogs) {
  EXPECT_EQ(captured("^%{S3_ACCESS_LOG}",
                     R"(ab12 logs [04/Mar/2024:05:01:01 +0000] 192.0.2.7 - R1 REST.GET.OBJECT k )"
                     R"("GET /k HTTP/1.1" 404 NoSuchKey 9 - 3 - "-" "cli/2" -)"),
            "owner=ab12;bucket=logs;timestamp=04/Mar/2024:05:01:01 +0000;clientip=192.0.2.7;requester=-;"
            "request_id=R1;operation=REST.GET.OBJECT;key=k;verb=GET;request=/k;httpversion=1.1;response=404;"
            R"(error_code=NoSuchKey;bytes=9;request_time_ms=3;referrer="-";agent="cli/2")");
  EXPECT_EQ(
      captured(
          "^%{ELB_ACCESS_LOG}",
          R"(2024-03-04T05:01:01Z lb 192.0.2.7:99 - -1 -1 -1 503 - 0 9 "GET http://a.test:80/p?q HTTP/1.1")"),
      "timestamp=2024-03-04T05:01:01Z;elb=lb;clientip=192.0.2.7;clientport=99;request_processing_time=-1;"
      "backend_processing_time=-1;response_processing_time=-1;response=503;received_bytes=0;bytes=9;verb=GET;"
      "request=http://a.test:80/p?q;proto=http;urihost=a.test:80;port=80;path=/p;params=?q;httpversion=1.1");
  const std::string row = replace_all(
      "2024-03-04 05:01:01 AMS1-C1 9 192.0.2.7 GET d.test /p 200 r a q c Hit id h.test https 8 0.5 f p s "
      "Miss",
      " ", "\t");
  for (const char* later_columns : {"", "\tHTTP/2.0\t-"}) {
    EXPECT_EQ(
        captured("^%{CLOUDFRONT_ACCESS_LOG}$", row + later_columns),
        "timestamp=2024-03-04\t05:01:01;x_edge_location=AMS1-C1;sc_bytes=9;clientip=192.0.2.7;cs_method=GET;"
        "cs_host=d.test;cs_uri_stem=/p;sc_status=200;referrer=r;agent=a;cs_uri_query=q;cookies=c;"
        "x_edge_result_type=Hit;x_edge_request_id=id;x_host_header=h.test;cs_protocol=https;cs_bytes=8;"
        "time_taken=0.5;x_forwarded_for=f;ssl_protocol=p;ssl_cipher=s;x_edge_response_result_type=Miss");
  }
}

}  // namespace
}  // namespace rollway::text
