// The built-in grok patterns. A name that Logstash has matches the same text and captures the same fields as
// in its legacy set, apart from the differences that docs/grok.md lists. Logstash's `message` is `@body`.
//
// A repeat is possessive only where giving characters back could never help, whatever a user writes after
// it. No pattern holds a character beyond ASCII, which would make every match of it go by characters.

#include <cctype>

#include "shared/base/text.h"
#include "shared/text/grok.h"

namespace rollway::text {
namespace {

// A value that a log replaces with "-" when it has none. The field is then left out.
std::string or_dash(std::string_view reference) { return "(?:-|%{" + std::string(reference) + "})"; }

// Captures joined by a separator.
std::string captures(std::string_view name, const std::vector<std::string>& fields,
                     std::string_view between) {
  std::vector<std::string> parts;
  parts.reserve(fields.size());
  for (const std::string& field : fields) parts.push_back("%{" + std::string(name) + ":" + field + "}");
  return join(parts, between);
}

// Alternatives that are written in lower case, also with a capital first letter and all in capitals.
std::string cased(std::string_view words) {
  const auto capital = [](char c) { return static_cast<char>(std::toupper(static_cast<unsigned char>(c))); };
  std::string either;
  std::string capitals;
  int depth = 0;
  bool is_first = true;
  for (const char c : words) {
    either += is_first ? std::string{'[', capital(c), c, ']'} : std::string{c};
    capitals += capital(c);
    depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
    is_first = c == '|' && depth == 0;
  }
  return capitals + "|" + either;
}

GrokLibrary text_patterns() {
  return {
      {"WORD", R"(\b\w++)"},
      {"NOTSPACE", R"(\S+)"},
      {"SPACE", R"(\s*)"},
      {"DATA", R"((?s).*?)"},
      {"GREEDYDATA", R"((?s).*)"},
      {"MULTILINEDATA", R"((?s).*)"},
      {"INQUOTES", R"((?s)[^"\\]*+(?:\\.[^"\\]*+)*+)"},
      {"QUOTEDSTRING", R"((?s)(?<!\\)(?:"%{INQUOTES}"|'[^'\\]*+(?:\\.[^'\\]*+)*+')"
                       R"(|`[^`\\]*+(?:\\.[^`\\]*+)*+`))"},
      {"QS", "%{QUOTEDSTRING}"},
      {"UUID", R"([[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){4}[[:xdigit:]]{8})"},
      {"URN", R"(urn:(?!-)[[:alnum:]-]{1,32}:(?:[\w!#$'-/:;=?@]|%[[:xdigit:]]{2})+)"},
      {"USERNAME", R"([\w.-]+)"},
      {"USER", "%{USERNAME}"},
      {"EMAILLOCALPART", R"([[:alnum:]][\w%+-/:-=]*)"},
      {"EMAILADDRESS", "%{EMAILLOCALPART}@%{HOSTNAME}"},
      {"LOGLEVEL", join({cased("trace|debug|notice|severe|alert|fatal|emerg(?:ency)?|inf(?:ormation|o)?|"
                               "war(?:ning|n)?|er(?:ror|r)?|cri(?:tical|t)?"),
                         R"(\b(?:FINE(?:R|ST)?|PANIC)\b)"},
                        "|")},

      {"INT", R"([-+]?\d+)"},
      {"NONNEGINT", R"(\b\d++\b)"},
      {"POSINT", R"(\b(?!0)\d++\b)"},
      {"BASE10NUM", R"((?<![-+.\d])[-+]?+(?:\d++(?:\.\d++)?+|\.\d++))"},
      {"NUMBER", "%{BASE10NUM}"},
      {"BASE16NUM", R"((?<![[:xdigit:]])[-+]?(?:0[xX])?[[:xdigit:]]+)"},
      {"BASE16FLOAT",
       R"(\b(?<![.[:xdigit:]])[-+]?(?:0[xX])?(?:[[:xdigit:]]*+\.[[:xdigit:]]++|[[:xdigit:]]++\.?)\b)"},
  };
}

GrokLibrary address_patterns() {
  return {
      {"OCTET", R"(2(?:5[0-5]|[0-4]\d)|[01]?\d\d?)"},
      {"IPV4", R"((?<!\d)%{OCTET}(?:\.%{OCTET}){3}(?!\d))"},
      // PCRE2 limits a pattern's size, and copies a group for each repeat, so no name stands for the digits.
      {"IPV6", replace_all(R"((?<![[:xdigit:]])(?:(?:#:){6}(?:%{IPV4}|#:#))"
                           R"(|(?:#(?::#){0,6})?::(?:(?:#:){0,6}(?:%{IPV4}|#))?))"
                           R"((?![[:alnum:]])(?:%[\w.-]+)?)",
                           "#", "[[:xdigit:]]{1,4}+")},
      {"IP", "%{IPV4}|%{IPV6}"},
      {"HOSTNAME", R"(\b(?!-)[[:alnum:]-]{1,63}(?:\.(?!-)[[:alnum:]-]{1,63})*\.?)"},
      {"IPORHOST", "%{IP}|%{HOSTNAME}"},
      {"BRACKETEDIPV6", R"(\[[[:xdigit:]]*+:[[:xdigit:]:.]++(?:%[\w.-]++)?\])"},
      {"HOSTPORT", "(?:%{IPORHOST}|%{BRACKETEDIPV6}):%{POSINT}"},
      {"COMMONMAC", R"([[:xdigit:]]{2}(?::[[:xdigit:]]{2}){5})"},
      {"WINDOWSMAC", R"([[:xdigit:]]{2}(?:-[[:xdigit:]]{2}){5})"},
      {"CISCOMAC", R"([[:xdigit:]]{4}(?:\.[[:xdigit:]]{4}){2})"},
      {"MAC", "%{COMMONMAC}|%{WINDOWSMAC}|%{CISCOMAC}"},

      {"UNIXPATH", R"(/[\w\pL\pM\p{Nd}!$%+-/:@~]*)"},
      {"WINPATH", R"((?:[[:alpha:]]++:|\\)\\[^*?]*)"},
      {"PATH", "%{UNIXPATH}|%{WINPATH}"},
      {"TTY", R"(/dev/(?:tty|pts)\w*/?\d+)"},
      {"URIPROTO", R"([[:alpha:]][[:alnum:]+.-]+)"},
      {"URIHOST", "(?:%{IPORHOST}|%{BRACKETEDIPV6})(?::%{POSINT:port})?"},
      {"URIPATH", R"(/[\w!#-/:;=@{}~]*)"},
      {"URIPARAM", R"(\?[\w!#-/:-@\[\]{-~]*)"},
      {"URIPATHPARAM", "%{URIPATH}%{URIPARAM}?"},
      {"URIPASSWORD", R"(:[^\s@]*+)"},
      {"URI", "%{URIPROTO}://(?:%{USER}%{URIPASSWORD}?@)?%{URIHOST}?%{URIPATHPARAM}?%{URIPARAM}??"},
  };
}

GrokLibrary time_patterns() {
  return {
      {"YEAR", R"(\d{4}|\d{2})"},
      {"MONTHNUM", R"(1[012]|0?[1-9])"},
      {"MONTHNUM2", R"(1[012]|0[1-9])"},
      {"MONTHDAY", R"(3[01]|[12]\d|0?[1-9])"},
      // English and German. The umlaut is one character or two bytes.
      {"MONTH",
       R"(\b(?i:jan(?:uary?)?|feb(?:ruary?)?|ma(?:rch|rz?|[yi])|apr(?:il)?|ju(?:ne?|ly?|[nl]i))"
       R"(|aug(?:ust)?|(?:sept|nov|de[cz])(?:ember)?|sep|o[ck]t(?:ober)?|mrz|m[[:^ascii:]]{1,2}rz?)\b)"},
      {"DAY", "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Mon|Tue|Wed|Thu|Fri|Sat|Sun"},
      {"HOUR", R"([01]\d|2[0-3]|\d)"},
      {"MINUTE", R"([0-5]\d)"},
      {"SECOND", R"((?:[0-5]\d|60|\d)(?:[.,:]\d+)?)"},
      {"ISO8601_SECOND", "%{SECOND}"},
      {"TIME", R"(%{HOUR}:%{MINUTE}:%{SECOND}(?!\d))"},
      {"TZ", R"(UTC|[ACEMP][DS]T|\b(?:GMT|[CEMW]ES?T|A[CEKW][DS]T|NZ[DS]T|[HIN][DS]T|[BJKS]ST|SAST|[CEW]AT)"
             R"(|MS[DK]|[HP]KT|SGT|WI(?:B|TA?))\b)"},
      // The lookbehind keeps a date's "-05" from passing for hours.
      {"ISO8601_TIMEZONE", R"(Z|[-+]%{HOUR}:?%{MINUTE}|(?<!\d{4}|-\d\d)[-+][01]\d(?!\d))"},
      {"ISO8601_CLOCK", "%{HOUR}:?%{MINUTE}(?::?%{SECOND})?"},
      {"TIMESTAMP_ISO8601",
       "%{YEAR}-%{MONTHNUM}-%{MONTHDAY}[T ]%{ISO8601_CLOCK}"
       R"((?:%{ISO8601_TIMEZONE}|[-+][01]\d(?!\d))?)"},
      {"DATE_US", R"(%{MONTHNUM}[-/]%{MONTHDAY}[-/]%{YEAR})"},
      {"DATE_EU", R"(%{MONTHDAY}[-/.]%{MONTHNUM}[-/.]%{YEAR})"},
      {"DATE", "%{DATE_US}|%{DATE_EU}"},
      {"DATESTAMP", "%{DATE}[ -]%{TIME}"},
      {"DATESTAMP_RFC822", "%{DAY},? %{MONTH} %{MONTHDAY} %{YEAR} %{TIME} %{TZ}"},
      {"DATESTAMP_RFC2822", "%{DAY}, ++%{MONTHDAY} %{MONTH} %{YEAR} %{TIME} (?:%{ISO8601_TIMEZONE}|GMT)"},
      {"DATESTAMP_OTHER", "%{DAY} %{MONTH} ++%{MONTHDAY} %{TIME} %{TZ} %{YEAR}"},
      {"DATESTAMP_EVENTLOG", R"((?=\d{9})%{YEAR}%{MONTHNUM2}%{MONTHDAY}%{HOUR}%{MINUTE}%{SECOND})"},
      {"HTTPDATE", R"(%{MONTHDAY}/%{MONTH}/%{YEAR}:%{TIME} [-+]?\d+)"},
  };
}

GrokLibrary syslog_patterns() {
  const std::string origin = "(?: %{SYSLOGFACILITY})? %{SYSLOGHOST:logsource}";
  return {
      {"SYSLOGTIMESTAMP", "%{MONTH} ++%{MONTHDAY} %{TIME}"},
      {"SYSLOGHOST", R"(%{IPORHOST}|\b[[:alnum:]][\w.-]*+)"},
      {"SYSLOGFACILITY", R"(<%{NONNEGINT:facility}\W%{NONNEGINT:priority}>)"},
      {"PROG", R"([!-Z\\^-~]+)"},
      {"SYSLOGPROG", R"(%{PROG:program}(?:\[(?<pid>[1-9]\d*+)\])?)"},
      {"SYSLOGBASE", "(?:%{SYSLOGTIMESTAMP:timestamp}|%{TIMESTAMP_ISO8601:timestamp})" + origin +
                         R"( %{SYSLOGPROG}(?:\[(?<pid>0)\])?:)"},
      {"SYSLOGBASE2", "(?:%{SYSLOGTIMESTAMP:timestamp}|%{TIMESTAMP_ISO8601:timestamp8601})" + origin +
                          "(?: %{SYSLOGPROG}:)?"},
      {"SYSLOGLINE", "(?:<%{NONNEGINT:priority}>)?%{SYSLOGBASE2} %{GREEDYDATA:@body}"},
      {"SYSLOGPAMSESSION",
       R"re(%{SYSLOGBASE} (?=%{GREEDYDATA:@body})(?<pam_module>\w++)\(%{DATA:pam_caller}\): )re"
       R"re(session (?<pam_session_state>\w++) for user %{USERNAME:username})re"
       R"re((?:(?:\(uid=\d++\))? by %{GREEDYDATA:pam_by})?)re"},
      {"CRON_ACTION", "[[:upper:] ]+"},
      {"CRONLOG", R"re(%{SYSLOGBASE} [(]%{USER:user}[)] %{CRON_ACTION:action} [(]%{DATA:@body}[)])re"},

      {"SYSLOG5424PRINTASCII", "[[:graph:]]+"},
      {"SYSLOG5424PRI", R"(<(?<syslog5424_pri>\d++)>)"},
      // A bracket inside a quoted value ends no element. The second form is for unbalanced quotes.
      {"SYSLOG5424SD", R"((?:\[(?:[^\]"]++|"%{INQUOTES}")*+\]+)+?|\[%{DATA}\]+)"},
      {"SYSLOG5424BASE",
       join({R"(%{SYSLOG5424PRI}(?<syslog5424_ver>\d++))", or_dash("TIMESTAMP_ISO8601:syslog5424_ts"),
             or_dash("SYSLOGHOST:syslog5424_host"), or_dash("SYSLOG5424PRINTASCII:syslog5424_app"),
             or_dash("SYSLOG5424PRINTASCII:syslog5424_proc"),
             or_dash("SYSLOG5424PRINTASCII:syslog5424_msgid"), or_dash("SYSLOG5424SD:syslog5424_sd") + "?"},
            " +")},
      {"SYSLOG5424LINE", R"(%{SYSLOG5424BASE}(?: ++%{GREEDYDATA:syslog5424_msg}|\z))"},
  };
}

GrokLibrary web_patterns() {
  // A space follows, so one scan takes a name or an IPv4 address.
  const std::string client = R"((?<clientip>\b[[:alnum:]][\w.-]*+|unix:\S*+|%{IP}))";
  // A user's name may hold spaces. Such a name must follow " - " and hold no other, or else a prefix of the
  // line, such as a virtual host, would be taken for the client.
  const std::string user = R"((?<auth>\S++|(?<= - )(?!- )(?:(?! - )[^\n])*?))";
  const std::string time_and_request = R"re( \[%{HTTPDATE:timestamp}\] "%{HTTPREQUEST}" )re";
  const std::string error_time = R"(\[%{HTTPDERROR_DATE:timestamp}\] )";
  return {
      {"HTTPDUSER", "%{EMAILADDRESS}|%{USERNAME}"},
      {"HTTPREQUEST", R"re(%{WORD:verb} (?<request>\S+)(?: HTTP/(?<httpversion>\d++(?:\.\d++)?+))?(?="))re"
                      R"(|(?<rawrequest>%{INQUOTES}|%{DATA}))"},
      {"HTTPD_COMMONLOG", client + R"( (?<ident>\S++) )" + user + time_and_request + or_dash("INT:response") +
                              " " + or_dash("INT:bytes")},
      {"HTTPD_COMBINEDLOG", "%{HTTPD_COMMONLOG} " + captures("QS", {"referrer", "agent"}, " ")},
      {"COMMONAPACHELOG", "%{HTTPD_COMMONLOG}"},
      {"COMBINEDAPACHELOG", "%{HTTPD_COMBINEDLOG}"},
      {"HTTPDERROR_DATE", "%{DAY} %{MONTH} ++%{MONTHDAY} %{TIME} %{YEAR}"},
      {"HTTPD20_ERRORLOG",
       error_time + R"(\[%{LOGLEVEL:loglevel}\](?: \[client %{IPORHOST:clientip}\])? %{GREEDYDATA:@body})"},
      {"HTTPD24_ERRORLOG", error_time + R"re(\[(?<module>\w++)?:(?<loglevel>%{LOGLEVEL}\d?)\] )re"
                                        R"re(\[pid (?<pid>\d++)(?::tid (?<tid>\d++))?\] )re"
                                        R"re((?:\((?<proxy_errorcode>\d++)\)%{DATA:proxy_message}: )?)re"
                                        R"re((?:\[client %{IPORHOST:clientip}:(?<clientport>\d++)\] )?)re"
                                        R"re((?:%{DATA:errorcode}: )?%{GREEDYDATA:@body})re"},
      {"HTTPD_ERRORLOG", "%{HTTPD24_ERRORLOG}|%{HTTPD20_ERRORLOG}"},

      {"NGINXACCESS",
       client + " - (?:-|" + user + ")" + time_and_request +
           R"re(%{INT:response:int} %{INT:bytes:int} "(?:-|%{INQUOTES:referrer})" "(?:-|%{INQUOTES:agent})")re"},
      {"NGINXERROR",
       R"((?<timestamp>\d{4}/\d\d/\d\d %{TIME}) \[%{LOGLEVEL:level}\] %{INT:pid:int}#%{INT:tid:int}: )"
       R"((?:\*%{INT:connection:int} )?%{MULTILINEDATA:@body})"},
  };
}

GrokLibrary java_patterns() {
  const std::string identifier = R"([[:alpha:]_$][\w$]*)";
  return {
      {"JAVACLASS", identifier + R"((?:\.)" + identifier + ")*"},
      {"JAVAFILE", R"([\w$. -]+)"},
      {"JAVAMETHOD", identifier + "|<init>|<clinit>"},
      {"JAVASTACKTRACEPART",
       R"re(\s*+at %{JAVACLASS:class}\.%{JAVAMETHOD:method}\(%{JAVAFILE:file}(?::%{INT:line})?\))re"},
      {"JAVATHREAD", R"([[:upper:]]{2}-Processor\d+)"},
      {"JAVALOGMESSAGE", "%{GREEDYDATA}"},
      {"CATALINA_DATESTAMP", R"(%{MONTH} %{MONTHDAY}, 20\d\d %{ISO8601_CLOCK} [AP]M)"},
      {"TOMCAT_DATESTAMP", R"(20\d\d-%{MONTHNUM}-%{MONTHDAY} %{ISO8601_CLOCK} %{ISO8601_TIMEZONE})"},
      {"CATALINALOG", R"(%{CATALINA_DATESTAMP:timestamp} %{JAVACLASS:class}\s%{JAVALOGMESSAGE:logmessage})"},
      {"TOMCATLOG",
       join({"%{TOMCAT_DATESTAMP:timestamp}", "%{LOGLEVEL:level}", "%{JAVACLASS:class}"}, " [|] ") +
           " - %{JAVALOGMESSAGE:logmessage}"},
  };
}

GrokLibrary haproxy_patterns() {
  const std::string header =
      "(?:%{SYSLOGTIMESTAMP:syslog_timestamp}|%{TIMESTAMP_ISO8601:timestamp8601}) "
      "%{SYSLOGHOST:syslog_server} "
      "%{SYSLOGPROG}: ";
  const std::string route = R"(%{IP:client_ip}:(?<client_port>\d++) \[%{HAPROXYDATE:accept_date}\] )"
                            R"((?<frontend_name>\S++) )" +
                            captures("NOTSPACE", {"backend_name", "server_name"}, "/");
  const std::string counts = R"((?<termination_state>\S++) )" +
                             captures("INT", {"actconn", "feconn", "beconn", "srvconn", "retries"}, "/") +
                             " " + captures("INT", {"srv_queue", "backend_queue"}, "/");
  // HAProxy truncates a long line, so every part of the request after the method is optional.
  const std::string request =
      "%{WORD:http_verb} (?:%{URIPROTO:http_proto}://)?(?:%{USER:http_user}%{URIPASSWORD}?@)?"
      "%{URIHOST:http_host}?%{URIPATHPARAM:http_request}?(?: HTTP/%{NUMBER:http_version})?";
  return {
      {"HAPROXYTIME", R"(%{HOUR:haproxy_hour}:%{MINUTE:haproxy_minute}:%{SECOND:haproxy_second}(?!\d))"},
      {"HAPROXYDATE",
       join({"%{MONTHDAY:haproxy_monthday}", "%{MONTH:haproxy_month}", "%{YEAR:haproxy_year}"}, "/") +
           R"(:%{HAPROXYTIME:haproxy_time}\.(?<haproxy_milliseconds>\d+))"},
      {"HAPROXYCAPTUREDREQUESTHEADERS", "(?<captured_request_headers>%{DATA})"},
      {"HAPROXYCAPTUREDRESPONSEHEADERS", "(?<captured_response_headers>%{DATA})"},
      {"HAPROXYHTTPBASE",
       join(
           {route,
            captures("INT",
                     {"time_request", "time_queue", "time_backend_connect", "time_backend_response",
                      "time_duration"},
                     "/"),
            captures("INT", {"http_status_code", "bytes_read"}, " "),
            captures("DATA", {"captured_request_cookie", "captured_response_cookie"}, " "), counts,
            R"re((?:[{]%{HAPROXYCAPTUREDREQUESTHEADERS}[}])? ?(?:[{]%{HAPROXYCAPTUREDRESPONSEHEADERS}[}])? ?)re"
            R"re("(?:<BADREQ>|)re" +
                request + R"re()?"?)re"},
           " ")},
      {"HAPROXYHTTP", header + "%{HAPROXYHTTPBASE}"},
      {"HAPROXYTCP", header + route + " " +
                         captures("INT", {"time_queue", "time_backend_connect", "time_duration"}, "/") +
                         " %{INT:bytes_read} " + counts},
  };
}

GrokLibrary database_patterns() {
  return {
      {"POSTGRESQL",
       R"(%{DATESTAMP:timestamp} %{TZ} %{DATA:user_id} %{GREEDYDATA:connection_id} (?<pid>[1-9]\d*+)\b)"},
      {"REDISTIMESTAMP", R"(%{MONTHDAY} %{MONTH} ++%{TIME})"},
      {"REDISLOG", R"(\[(?<pid>\d++)\] %{REDISTIMESTAMP:timestamp} [*] )"},
      {"REDISMONLOG", R"re(%{NUMBER:timestamp} \[(?<database>\d++) %{IP:client}:(?<port>\d++)\] )re"
                      R"re("(?<command>\w++)"\s?%{GREEDYDATA:params})re"},
  };
}

GrokLibrary aws_patterns() {
  const std::string version_or_raw = R"((?: HTTP/(?<httpversion>\d++(?:\.\d++)?+))?|%{DATA:rawrequest})";
  const auto columns = [](const std::vector<std::string>& fields) {
    return captures("NOTTAB", fields, R"(\t)");
  };
  return {
      {"S3_REQUEST_LINE", R"(%{WORD:verb} (?<request>\S+))" + version_or_raw},
      {"S3_ACCESS_LOG",
       join({R"(%{WORD:owner} (?<bucket>\S++) \[%{HTTPDATE:timestamp}\])", or_dash("IP:clientip"),
             captures("NOTSPACE", {"requester", "request_id", "operation", "key"}, " "),
             R"re((?:-|"%{S3_REQUEST_LINE}"))re", or_dash("INT:response:int"), or_dash("NOTSPACE:error_code"),
             or_dash("INT:bytes:int"), or_dash("INT:object_size:int"), or_dash("INT:request_time_ms:int"),
             or_dash("INT:turnaround_time_ms:int"), or_dash("QS:referrer"), R"re((?:-|"?%{QS:agent}"?))re",
             or_dash("NOTSPACE:version_id")},
            " ")},

      {"ELB_URIPATHPARAM", "%{URIPATH:path}%{URIPARAM:params}?"},
      {"ELB_URI", "%{URIPROTO:proto}://(?:%{USER}%{URIPASSWORD}?@)?%{URIHOST:urihost}?%{ELB_URIPATHPARAM}?"},
      {"ELB_REQUEST_LINE", "%{WORD:verb} %{ELB_URI:request}" + version_or_raw},
      {"ELB_ACCESS_LOG",
       join({R"(%{TIMESTAMP_ISO8601:timestamp} (?<elb>\S++) %{IP:clientip}:%{INT:clientport:int})",
             "(?:-|%{IP:backendip}::?%{INT:backendport:int})",
             captures("NUMBER",
                      {"request_processing_time:float", "backend_processing_time:float",
                       "response_processing_time:float"},
                      " "),
             or_dash("INT:response:int"), or_dash("INT:backend_response:int"),
             captures("INT", {"received_bytes:int", "bytes:int"}, " "), R"("%{ELB_REQUEST_LINE}")"},
            " ")},

      {"NOTTAB", R"([^\t]*)"},
      // AWS adds columns at the end from time to time. They match, and make no fields.
      {"CLOUDFRONT_ACCESS_LOG",
       join({R"((?<timestamp>\d{4}-\d\d-\d\d\t%{TIME}))", columns({"x_edge_location"}),
             or_dash("INT:sc_bytes:int"), columns({"clientip", "cs_method", "cs_host", "cs_uri_stem"}),
             "%{INT:sc_status:int}",
             columns({"referrer", "agent", "cs_uri_query", "cookies", "x_edge_result_type",
                      "x_edge_request_id", "x_host_header", "cs_protocol"}),
             or_dash("INT:cs_bytes:int"), or_dash("NUMBER:time_taken:float"),
             columns({"x_forwarded_for", "ssl_protocol", "ssl_cipher", "x_edge_response_result_type"})},
            R"(\t)") +
           R"((?:\t.*)?)"},
  };
}

}  // namespace

const GrokLibrary& builtin_grok_patterns() {
  static const GrokLibrary patterns = [] {
    GrokLibrary all;
    for (const auto set : {text_patterns, address_patterns, time_patterns, syslog_patterns, web_patterns,
                           java_patterns, haproxy_patterns, database_patterns, aws_patterns}) {
      all.merge(set());
    }
    return all;
  }();
  return patterns;
}

}  // namespace rollway::text
