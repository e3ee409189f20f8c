add_subdirectory(Layout)
add_subdirectory(Dialect)
