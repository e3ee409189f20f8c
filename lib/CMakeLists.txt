add_subdirectory(Layout)
add_subdirectory(Dialect)
add_subdirectory(Conversion)
add_subdirectory(Simulator)
