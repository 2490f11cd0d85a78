# Makes a string literal of each web file in a module's folder: report/page.css becomes
# "embedded/report/page.css.inc". That is done when configuring, so that clang-tidy needs no build.
function(fabricprobe_embed name)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.html ${name}/*.css ${name}/*.js)
  foreach(file ${files})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT embedded/${file}.inc CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  if(files)
    target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  endif()
endfunction()

# A module is one folder and one static library. Its sources compile as one unit, which parses the
# heavy headers once: private names must therefore differ between the files of a folder.
function(fabricprobe_module name)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  fabricprobe_embed(${name})
endfunction()
