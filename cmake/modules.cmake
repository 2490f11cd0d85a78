# Makes a string literal of each web file in a module's folder: FOLDER/page.css becomes
# "embedded/FOLDER/page.css.inc". That is done when configuring, so that clang-tidy needs no build.
function(fabricprobe_embed name folder)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.html ${folder}/*.css ${folder}/*.js)
  foreach(file ${files})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT embedded/${file}.inc CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  if(files)
    target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  endif()
endfunction()

# The build fails if a module includes one that is declared after it. As a step of its library, the check would
# keep that from compiling until the libraries below are done.
function(fabricprobe_check_includes path)
  file(RELATIVE_PATH included_as ${PROJECT_SOURCE_DIR} ${path})
  set_property(GLOBAL APPEND PROPERTY fabricprobe_modules ${included_as})
  get_property(allowed GLOBAL PROPERTY fabricprobe_modules)
  list(JOIN allowed , allowed)
  file(GLOB files CONFIGURE_DEPENDS ${path}/*.cpp ${path}/*.hpp)
  cmake_path(GET path FILENAME name)
  add_custom_command(OUTPUT ${name}.includes DEPENDS ${files} COMMENT "Checking the includes of ${included_as}" VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DFOLDER=${path} -DALLOWED=${allowed} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake
                     COMMAND ${CMAKE_COMMAND} -E touch ${name}.includes)
  add_custom_target(${name}_includes ALL DEPENDS ${name}.includes)
endfunction()

# A library's sources compile as one unit. Most of a build goes into headers and their templates, and this pays for
# them once. Private names must therefore differ between its files.
function(fabricprobe_library name)
  add_library(${name} STATIC)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# A module is one folder of a library.
function(fabricprobe_module folder library)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  target_sources(${library} PRIVATE ${sources})
  fabricprobe_embed(${library} ${folder})
  fabricprobe_check_includes(${CMAKE_CURRENT_SOURCE_DIR}/${folder})
endfunction()
