#include "data/zarr/zarr_metadata.h"
#include "fuzz.h"

void australis::fuzz(std::string_view input) {
  const auto metadata = data::parse_zarr_json(input);
  if (metadata.contains("node_type")) {
    data::zarr_3_layout(metadata);
  } else {
    data::zarr_2_layout(metadata, metadata);
  }
}
