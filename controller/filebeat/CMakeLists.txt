rollway_library(USES controller_translation LIBS yaml)
