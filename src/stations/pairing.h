#pragma once

#include "stations/records.h"

/// How the targets' columns, classes and stations answer to the source's.
namespace australis::stations {

/// The source's name for one of the targets' columns.
std::string source_name(const std::string& name, const TransferSource& source);

/// Puts the targets' classes in the order of the source's, and adds those that they lack. Where the
/// two have different numbers of classes and do not pair, it changes nothing and returns false.
bool pair_classes(Records& records, const std::vector<std::string>& source_classes,
                  const TransferSource& source);

/// For each station of `source`, whether it is one of the `wanted` stations of `targets`: it has
/// the same records or, where names count, the same name.
std::vector<bool> find_targets_in(const Records& source, const Records& targets,
                                  const std::vector<bool>& wanted, bool by_name);

}  // namespace australis::stations
