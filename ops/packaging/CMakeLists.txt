# What `cmake --install` puts on a machine, and the Debian package of it.
include(GNUInstallDirs)

foreach(program IN ITEMS rollwayd rollwayctl)
  install(TARGETS ${program})
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${program}.1)
  install(CODE "execute_process(COMMAND \"${CMAKE_COMMAND}\" \"-DPROGRAM=$<TARGET_FILE:${program}>\" \"-DOUTPUT=${page}\"
                -P \"${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${program})
endforeach()
install(FILES rollwayd.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/schemas TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/ops/examples ${PROJECT_SOURCE_DIR}/ops/monitoring
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/ops OPTIONAL)
install(FILES rollwayd.default TYPE DOC)
# Only the package writes to /etc, because dpkg keeps an operator's edits and `cmake --install` would not.
install(FILES rollwayd.default DESTINATION /etc/default RENAME rollwayd COMPONENT settings EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The Rollway maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "log collection fleet for Kafka")
set(CPACK_PACKAGE_DESCRIPTION "rollwayd collects logs as an agent or a collector. rollwayctl changes what a
fleet of them runs, through ZooKeeper and without restarts.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
