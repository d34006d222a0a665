find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)

set(parts core ops weights net parallel select model data forecast download train score stations
          report)
foreach(part ${parts})
  if(NOT TARGET australis_${part})
    list(REMOVE_ITEM parts ${part})
  endif()
endforeach()
australis_part(cli USES ${parts} LINKS CLI11::CLI11 yaml-cpp::yaml-cpp EXCLUDE "/main\\.cpp$")
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS AUSTRALIS_VERSION="${PROJECT_VERSION}")

# configs/*.yaml travel inside the program, as string literals.
file(GLOB configs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${configs})
set(entries "")
foreach(config ${configs})
  get_filename_component(name ${config} NAME_WLE)
  file(READ ${config} text)
  string(APPEND entries "{\"${name}\", R\"yaml(${text})yaml\"},\n")
endforeach()
file(CONFIGURE OUTPUT built_in_configs.inc CONTENT "@entries@" @ONLY)
target_include_directories(australis_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(australis main.cpp)
target_include_directories(australis PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(australis PRIVATE australis::cli)
