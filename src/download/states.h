#pragma once

#include <filesystem>

#include "australis/data/dataset.h"
#include "australis/download/services.h"

namespace australis::download {

/// Options that read the subset's changing fields, and no static ones, from `files`.
data::DataOptions reading(std::vector<std::string> files, const Subset& subset);
/// Options that read Aurora's three static fields alone.
data::DataOptions reading_statics(std::vector<std::string> files, const Subset& subset);

/// In order of name. None if the folder does not exist.
std::vector<std::string> files_in(const std::filesystem::path& folder, std::string_view extension);

// An analysis holds no sum over time, such as precipitation, which must come from elsewhere.
bool has_accumulations(const Subset& subset);
Subset without_accumulations(Subset subset);
Subset only_accumulations(Subset subset);
/// The subset's states, from those of its two parts.
at::Tensor join_accumulations(const Subset& subset, const at::Tensor& states,
                              const at::Tensor& accumulations);

/// States of the subset, with its static fields only if `statics` is given.
std::shared_ptr<data::Dataset> dataset_of(const Subset& subset, std::vector<Time> times,
                                          const at::Tensor& states, const at::Tensor& statics = {});

}  // namespace australis::download
