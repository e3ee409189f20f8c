add_subdirectory(Layout)
add_subdirectory(Dialect)
add_subdirectory(Conversion)
add_subdirectory(Simulator)
add_subdirectory(Runtime)
add_subdirectory(Target)
add_subdirectory(Tools)

include(SharedLibrary.cmake)
