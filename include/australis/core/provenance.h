#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "australis/core/time.h"

namespace australis {

inline constexpr int kProvenanceFormatVersion = 1;
/// Raise this with any change that gives other numbers or verdicts from the same inputs. Results of
/// another revision are made again, and those of the same one outlast an upgrade.
inline constexpr int kNumericsRevision = 2;

/// The name under which NetCDF attributes and tensor files' metadata hold a Provenance.
inline constexpr const char* kProvenanceKey = "australis_provenance";

/// What a reader of a result must be told, because it flatters the result or puts it in doubt.
struct Caveats {
  std::vector<Period> training_periods;  ///< Of any weights that went into it.
  bool future_analyses = false;          ///< A boundary was told the truth after the start.
  /// Clauses that follow a model's name, such as "was trained on another region".
  std::set<std::string> notes;

  void add(const Caveats& others);
  bool overlaps_training(const Period& period) const;
};

/// All that a result depends on, and its caveats. Every "is this the same run?" is asked of one.
struct Provenance {
  /// By topic, such as "weights" or "steps". A large input stands there as its digest.
  std::map<std::string, std::string> inputs;
  Caveats caveats;
  int numerics = kNumericsRevision;

  /// 16 hexadecimal digits that stand for the numerics, the caveats and all but the named inputs.
  std::string id(const std::set<std::string>& without = {}) const;
  /// "topic was a, but is now b", for each input that both have with different values.
  std::vector<std::string> changes_from(const Provenance& earlier,
                                        const std::set<std::string>& without = {}) const;

  /// One line of JSON, with the format's version and a checksum.
  std::string to_text() const;
  /// Throws, naming `file`, if the text is damaged or comes from a later release.
  static Provenance from_text(std::string_view text, std::string_view file);
};

}  // namespace australis
