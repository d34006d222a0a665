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

// An analysis holds no precipitation, which must come from elsewhere.
bool has_precipitation(const Subset& subset);
Subset without_precipitation(Subset subset);
Subset only_precipitation(Subset subset);
/// Puts (times, 1, rows, columns) into its channel of states that were read without it.
at::Tensor insert_precipitation(const Subset& subset, const at::Tensor& states,
                                const at::Tensor& precipitation);

/// States of the subset, with its static fields only if `statics` is given.
std::shared_ptr<data::Dataset> dataset_of(const Subset& subset, std::vector<Time> times,
                                          const at::Tensor& states, const at::Tensor& statics = {});

}  // namespace australis::download
