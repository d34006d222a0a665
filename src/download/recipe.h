#pragma once

#include <filesystem>
#include <optional>

#include "australis/data/forecast_file.h"
#include "australis/download/services.h"

namespace australis::download {

/// What a downloaded file holds. It is kept in the file, so that a later run can tell whether the
/// file serves it, and never mistakes the user's own file for ours.
struct Recipe {
  std::string source;  ///< With the credit that its licence asks for.
  Subset subset;

  formats::Attributes attributes() const;
  /// Differs between any two recipes, and can be a folder's name.
  std::string key() const;
};

/// The recipe of an existing file. Fails unless it has every cell and field of `wanted`.
Recipe require_covering(const std::filesystem::path& file, const Recipe& wanted);

}  // namespace australis::download
