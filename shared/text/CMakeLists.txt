rollway_library(USES shared_base shared_event LIBS pcre2 tz)
