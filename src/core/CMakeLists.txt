find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
australis_part(core)
target_include_directories(australis_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
