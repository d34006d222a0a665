# australis_fuzzer(<name> <part> <sources under src>...)
# Only the parser's own files are compiled again with the sanitisers. The rest comes from its part.
function(australis_fuzzer name part)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE sources)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp ${sources})
  target_link_libraries(fuzz_${name} PRIVATE australis::${part})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set(sanitisers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzz_${name} PRIVATE ${sanitisers} -O1 -gline-tables-only)
  target_compile_definitions(fuzz_${name} PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(fuzz_${name} PRIVATE ${sanitisers})
endfunction()

australis_fuzzer(pickle weights weights/pickle.cpp weights/static_pickle.cpp)
australis_fuzzer(torch_archive weights
  weights/pickle.cpp weights/zip_index.cpp weights/torch_reader.cpp)
australis_fuzzer(safetensors weights weights/bytes.cpp weights/safetensors.cpp)
australis_fuzzer(zarr formats formats/zarr/zarr_metadata.cpp)
australis_fuzzer(blosc formats formats/zarr/blosc_chunk.cpp)
australis_fuzzer(times formats core/time.cpp formats/cf_time.cpp)
australis_fuzzer(overrides config config/config.cpp config/forms.cpp config/keys.cpp
  config/value.cpp)
