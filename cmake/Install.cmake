# bin/pitot, its modules in lib/pitot, and the library with its package. Each finds the others by their relative
# places, so the folder can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS pitot RUNTIME DESTINATION bin)
get_target_property(built_modules modules MANUALLY_ADDED_DEPENDENCIES)
if(built_modules)
  install(TARGETS ${built_modules} LIBRARY DESTINATION lib/pitot)
endif()

install(DIRECTORY train DESTINATION lib/pitot FILES_MATCHING PATTERN "*.py")

install(TARGETS transfer EXPORT pitot LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/pitot DESTINATION include)
install(EXPORT pitot NAMESPACE pitot:: FILE pitotConfig.cmake DESTINATION lib/cmake/pitot)
write_basic_package_version_file(pitotConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/pitotConfigVersion.cmake DESTINATION lib/cmake/pitot)
