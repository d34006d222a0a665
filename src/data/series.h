#pragma once

#include <compare>
#include <set>

#include "data/names.h"

namespace australis::data {

/// What a state is looked up by. Analyses have formats::kNoTime for their start.
struct Stamp {
  Time start;
  Time valid;

  auto operator<=>(const Stamp&) const = default;
};

std::string to_string(const Stamp& stamp);

/// One level of a field.
struct Part {
  std::shared_ptr<const formats::Field> field;
  int64_t level;
  Conversion conversion;
};

struct Entry {
  Stamp stamp;
  Time since;  ///< When its accumulation began; the valid time for other variables.
  int64_t part;
  int64_t position;
};

/// A value is the sum of its terms. Each has one copy for each record that holds it.
struct Term {
  float sign;
  std::span<const Entry> copies;
};

/// One channel, across all the files.
struct Series {
  const Variable* variable;
  double level;  ///< hPa; 0 at the surface.
  std::vector<Part> parts;
  /// By stamp, then by `since`. Channels of the same files share them.
  std::shared_ptr<const std::vector<Entry>> entries;
  Hours accumulation{0};
  bool from_forecasts = false;  ///< It stands in for analyses, which the files lack.

  /// None if it has no value at that stamp.
  std::vector<Term> terms(const Stamp& stamp) const;
  /// Ascending: all at which it has a value.
  std::vector<Stamp> stamps() const;
  std::string name() const;
};

/// With its parts, but no entries yet. It has no parts if no source holds the channel. Throws for a
/// source that holds it and is refused.
Series find_series(const std::vector<MatchedField>& sources, const Variable& variable,
                   double level);

/// Ascending: the numbers of the ensemble members in its files, if there are any.
std::vector<int64_t> members_of(const Series& series);

enum class Lookup {
  by_valid_time,
  by_start_and_valid_time,
  as_stored,  ///< By both times, without summing accumulations or dropping what has no time.
};

class SeriesIndexer {
 public:
  /// `all` are the fields of every file, which tell the files of forecasts from the others.
  SeriesIndexer(Lookup lookup, std::optional<int64_t> member, Hours accumulation,
                const std::vector<MatchedField>& all);

  /// Gives the series its entries. The values of an accumulation on `grid` are held against the
  /// periods that its files state.
  void index(Series& series, const Grid& grid);
  /// Goes on with another member, whose stated periods need no second look.
  void turn_to(int64_t member);

 private:
  std::vector<Entry> entries_of(Series& series, const Grid& grid) const;
  std::optional<int64_t> choose_member(const Series& series) const;

  Lookup lookup_;
  std::optional<int64_t> member_;
  bool trusts_periods_ = false;
  Hours accumulation_;
  std::set<std::string> forecast_files_;
  std::map<std::vector<const void*>, Series> indexed_;  // By their parts' records.
};

}  // namespace australis::data
