// The built-in grok patterns. Their names and the fields that they capture are the customary ones, so that
// existing expressions work. Repeats are possessive wherever giving characters back could not help.

#include "shared/text/grok.h"

namespace rollway {

const GrokLibrary& builtin_grok_patterns() {
  static const GrokLibrary patterns = {
      // Text
      {"WORD", R"(\b\w++)"},
      {"NOTSPACE", R"(\S+)"},
      {"SPACE", R"(\s*)"},
      {"DATA", R"(.*?)"},
      {"GREEDYDATA", R"(.*)"},
      {"MULTILINEDATA", R"((?s).*)"},
      {"QUOTEDSTRING", R"("[^"\\]*+(?:\\.[^"\\]*+)*+"|'[^'\\]*+(?:\\.[^'\\]*+)*+')"},
      {"QS", "%{QUOTEDSTRING}"},
      {"UUID", R"([[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){4}[[:xdigit:]]{8})"},
      {"USERNAME", R"([\w.-]+)"},
      {"USER", "%{USERNAME}"},
      {"EMAILADDRESS", R"([\w.%+=-]++@%{HOSTNAME})"},
      {"LOGLEVEL", R"(\b(?i:trace|debug|fine(?:r|st)?|info(?:rmation)?|notice|warn(?:ing)?|err(?:or)?)"
                   R"(|severe|crit(?:ical)?|alert|emerg(?:ency)?|fatal|panic)\b)"},
      {"JAVACLASS", R"([[:alpha:]_$][\w$]*+(?:\.[[:alpha:]_$][\w$]*+)*)"},
      {"JAVAFILE", R"([\w$. -]+)"},
      {"JAVASTACKTRACEPART",
       R"re(\s*+at %{JAVACLASS:class}\.(?<method>[\w$<>]++)\(%{JAVAFILE:file}(?::%{INT:line})?\))re"},
      {"TTY", R"(/dev/(?:pts/\d++|tty\w*+))"},

      // Numbers
      {"INT", R"([-+]?\d+)"},
      {"NONNEGINT", R"(\b\d++\b)"},
      {"POSINT", R"(\b(?!0)\d++\b)"},
      {"NUMBER", R"([-+]?(?<![\d.])(?:\d++(?:\.\d++)?+|\.\d++))"},
      {"BASE10NUM", "%{NUMBER}"},
      {"BASE16NUM", R"([-+]?(?<![[:xdigit:]])(?:0[xX])?[[:xdigit:]]+)"},
      {"BASE16FLOAT", R"(%{BASE16NUM}(?:\.[[:xdigit:]]*+)?)"},

      // Addresses
      {"OCTET", R"(2(?:5[0-5]|[0-4]\d)|[01]?\d\d?)"},
      {"IPV4", R"((?<!\d)%{OCTET}(?:\.%{OCTET}){3}(?!\d))"},
      {"HEXTET", R"([[:xdigit:]]{1,4}+)"},
      {"IPV6", R"((?<![[:xdigit:]])(?:(?:%{HEXTET}:){6}(?:%{IPV4}|%{HEXTET}:%{HEXTET}))"
               R"(|(?:%{HEXTET}(?::%{HEXTET}){0,6})?::(?:(?:%{HEXTET}:){0,6}(?:%{IPV4}|%{HEXTET}))?))"
               R"((?![[:alnum:]])(?:%[\w.-]++)?)"},
      {"IP", "%{IPV4}|%{IPV6}"},
      {"HOSTNAME", R"(\b[[:alnum:]][\w-]*+(?:\.[[:alnum:]][\w-]*+)*)"},
      {"IPORHOST", R"(%{IPV6}|%{HOSTNAME})"},
      {"HOSTPORT", R"((?:\[%{IPV6}\]|%{HOSTNAME}):%{POSINT})"},
      {"COMMONMAC", R"([[:xdigit:]]{2}(?:[:-][[:xdigit:]]{2}){5})"},
      {"MAC", R"(%{COMMONMAC}|[[:xdigit:]]{4}(?:\.[[:xdigit:]]{4}){2})"},
      {"UNIXPATH", R"(/[^\s"':;,<>|()\[\]]*)"},
      {"WINPATH", R"((?:[[:alpha:]]:|\\)\\[^\s"*?<>|]*)"},
      {"PATH", "%{UNIXPATH}|%{WINPATH}"},
      {"URIPROTO", R"([[:alpha:]][[:alnum:]+.-]*)"},
      {"URIHOST", R"((?:\[%{IPV6}\]|%{HOSTNAME})(?::\d++)?)"},
      {"URIPATH", R"(/[^\s"?#<>]*)"},
      {"URIPARAM", R"(\?[^\s"<>]*)"},
      {"URIPATHPARAM", "%{URIPATH}%{URIPARAM}?"},
      {"URI", R"(%{URIPROTO}://(?:[^\s/@]++@)?%{URIHOST}?%{URIPATH}?(?:[?#][^\s"<>]*)?)"},

      // Dates and times
      {"YEAR", R"(\d{4}|\d{2})"},
      {"MONTHNUM", R"(1[012]|0?[1-9])"},
      {"MONTHNUM2", R"((?=\d\d)%{MONTHNUM})"},
      {"MONTHDAY", R"(3[01]|[12]\d|0?[1-9])"},
      {"MONTH", R"(\b(?i:(?:jan|febr?)(?:uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?)"
                R"(|(?:sept?|nov|dec)(?:ember)?|oct(?:ober)?)\b)"},
      {"DAY", R"(\b(?i:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)\b)"},
      {"HOUR", R"([01]\d|2[0-3]|\d)"},
      {"MINUTE", R"([0-5]\d)"},
      {"SECOND", R"((?:[0-5]\d|60)(?:[.,]\d++)?)"},
      {"ISO8601_SECOND", "%{SECOND}"},
      {"TIME", R"((?<!\d)%{HOUR}:%{MINUTE}:%{SECOND}(?!\d))"},
      {"TZ", R"([A-Z]{3,4})"},
      {"ISO8601_TIMEZONE", R"(Z|[-+]\d\d(?::?\d\d)?)"},
      {"TIMESTAMP_ISO8601",
       R"(\d{4}-%{MONTHNUM}-%{MONTHDAY}[T ]%{HOUR}:%{MINUTE}(?::%{SECOND})?%{ISO8601_TIMEZONE}?)"},
      {"DATE_US", R"(%{MONTHNUM}[-/]%{MONTHDAY}[-/]%{YEAR})"},
      {"DATE_EU", R"(%{MONTHDAY}[-/.]%{MONTHNUM}[-/.]%{YEAR})"},
      {"DATE", "%{DATE_US}|%{DATE_EU}"},
      {"DATESTAMP", "%{DATE}[ -]%{TIME}"},
      {"DATESTAMP_RFC822", "%{DAY},? %{MONTH} %{MONTHDAY} %{YEAR} %{TIME} %{TZ}"},
      {"HTTPDATE", R"(\d\d?/%{MONTH}/\d{4}:%{TIME} [-+]\d{4})"},

      // Syslog
      {"SYSLOGTIMESTAMP", "%{MONTH} ++%{MONTHDAY} %{TIME}"},
      {"SYSLOGHOST", "%{IPORHOST}"},
      {"PROG", R"([^\s\[\]:]+)"},
      {"SYSLOGPROG", R"(%{PROG:program}(?:\[%{NONNEGINT:pid}\])?)"},
      {"SYSLOGBASE",
       "(?:%{SYSLOGTIMESTAMP:timestamp}|%{TIMESTAMP_ISO8601:timestamp}) %{SYSLOGHOST:logsource} "
       "%{SYSLOGPROG}:"},
      {"SYSLOGLINE", R"((?:<%{NONNEGINT:priority}>)?%{SYSLOGBASE} ?%{MULTILINEDATA:@body})"},
      {"SYSLOG5424LINE",
       R"(<%{NONNEGINT:priority}>1 (?:-|%{TIMESTAMP_ISO8601:timestamp}) (?:-|%{NOTSPACE:logsource}) )"
       R"((?:-|%{NOTSPACE:program}) (?:-|%{NOTSPACE:pid}) (?:-|%{NOTSPACE:msgid}) )"
       R"((?:-|(?<structured_data>(?:\[(?:[^\]"]++|%{QUOTEDSTRING})*+\])++)) ?%{MULTILINEDATA:@body})"},

      // Web servers
      {"HTTPDUSER", R"([\w.@%+=-]+)"},
      {"INQUOTES", R"([^"\\]*+(?:\\.[^"\\]*+)*+)"},
      {"HTTPREQUEST", R"re((?:%{WORD:verb} (?<request>[^\s"]++)(?: HTTP/(?<httpversion>[\d.]++))?(?="))re"
                      R"(|%{INQUOTES:rawrequest}))"},
      {"COMMONAPACHELOG", R"(%{IPORHOST:clientip} (?<ident>\S++) %{DATA:auth} \[%{HTTPDATE:timestamp}\] )"
                          R"("%{HTTPREQUEST}" %{INT:response} (?:%{INT:bytes}|-))"},
      {"COMBINEDAPACHELOG", "%{COMMONAPACHELOG} %{QS:referrer} %{QS:agent}"},
      {"HTTPD_COMMONLOG", "%{COMMONAPACHELOG}"},
      {"HTTPD_COMBINEDLOG", "%{COMBINEDAPACHELOG}"},
      {"NGINXACCESS",
       R"re(%{IPORHOST:clientip} - (?:-|%{DATA:auth}) \[%{HTTPDATE:timestamp}\] "%{HTTPREQUEST}" )re"
       R"re(%{INT:response:int} %{INT:bytes:int} "(?:-|%{INQUOTES:referrer})" "(?:-|%{INQUOTES:agent})")re"},
      {"NGINXERROR",
       R"((?<timestamp>\d{4}/\d\d/\d\d %{TIME}) \[%{LOGLEVEL:level}\] %{INT:pid:int}#%{INT:tid:int}: )"
       R"((?:\*%{INT:connection:int} )?%{MULTILINEDATA:@body})"},
  };
  return patterns;
}

}  // namespace rollway
