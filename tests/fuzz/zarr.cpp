#include "formats/zarr/zarr_metadata.h"
#include "fuzz.h"

void australis::fuzz(std::string_view input) {
  const auto metadata = formats::parse_zarr_json(input);
  if (metadata.contains("node_type")) {
    formats::zarr_3_layout(metadata);
  } else {
    formats::zarr_2_layout(metadata, metadata);
  }
}
