rollway_library(USES shared_base shared_event LIBS absl_time pcre2)
