#include "data/geometry.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "australis/core/error.h"

namespace australis::data {
namespace {

constexpr double kTolerance = 1.1e-3;  // Degrees. GRIB 1 keeps thousandths.
constexpr int64_t kFewestPatches = 3;

// Drops the noise of float32 storage and of arithmetic, so that 0.1 is the same in every format.
double tidy(double degrees) {
  const double decimal = std::round(degrees * 1e4) / 1e4;
  const bool meant = static_cast<float>(decimal) == static_cast<float>(degrees);
  return (meant ? decimal : std::round(degrees * 1e9) / 1e9) + 0.0;
}

// From just under 0 to just under 360.
double east_of_greenwich(double degrees) {
  return degrees - 360 * std::floor((degrees + kTolerance) / 360);
}

double spacing(const std::vector<double>& axis) {
  return axis.size() < 2 ? 0 : std::abs(axis.back() - axis.front()) / (std::ssize(axis) - 1);
}

bool is_global(const std::vector<double>& longitudes) {
  return spacing(longitudes) * (std::ssize(longitudes) + 0.5) > 360;
}

void require_even(const std::vector<double>& axis, std::string_view name, std::string_view file) {
  const double usual = spacing(axis);
  for (size_t i = 1; i < axis.size(); ++i) {
    const double step = std::abs(axis[i] - axis[i - 1]);
    // Gaussian latitudes vary by a few percent.
    if (step > kTolerance && std::abs(step - usual) < 0.2 * usual) continue;
    fail(
        "The {} of {} are not evenly spaced: {:g} is followed by {:g}, but the mean step is {:g}. "
        "Regrid it to a regular grid, for example with `cdo remapbil`.",
        name, file, axis[i - 1], axis[i], usual);
  }
}

std::vector<int64_t> find_all(const std::vector<double>& wanted, const std::vector<double>& stored,
                              double (*canonical)(double)) {
  std::vector<std::pair<double, int64_t>> sorted;
  sorted.reserve(stored.size());
  for (const double value : stored) sorted.emplace_back(canonical(value), std::ssize(sorted));
  std::ranges::sort(sorted);
  std::vector<int64_t> indices;
  for (const double value : wanted) {
    const double key = canonical(value);
    const auto found = std::ranges::lower_bound(sorted, std::pair(key - kTolerance, int64_t{0}));
    indices.push_back(found != sorted.end() && found->first <= key + kTolerance ? found->second
                                                                                : -1);
  }
  return indices;
}

// Indices from `first` up to, but without, `end`.
struct Span {
  int64_t first;
  int64_t end;

  int64_t size() const { return end - first; }
  Span within(const Span& other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }
};

template <typename Predicate>
Span where(const std::vector<double>& axis, Predicate inside) {
  const auto first = std::ranges::find_if(axis, inside);
  return {first - axis.begin(), std::find_if_not(first, axis.end(), inside) - axis.begin()};
}

Span to_whole_patches(Span span, int64_t available, int64_t patch) {
  const int64_t patches = std::max((span.size() + patch - 1) / patch, kFewestPatches);
  const int64_t size = std::min(patches, available / patch) * patch;
  const auto first =
      std::clamp<int64_t>(span.first - (size - span.size()) / 2, 0, available - size);
  return {first, first + size};
}

// As above, with a patch edge before the cell `edge`, which is inside the span.
Span to_patches_around(Span span, int64_t available, int64_t patch, int64_t edge) {
  const int64_t most_before = edge / patch;
  const int64_t most_after = (available - edge) / patch;
  const auto patches = [&](int64_t cells) {
    return (std::max<int64_t>(cells, 0) + patch - 1) / patch;
  };
  int64_t before = std::min(patches(edge - span.first), most_before);
  const int64_t after =
      std::min(std::max(patches(span.end - edge), kFewestPatches - before), most_after);
  before = std::min(std::max(before, kFewestPatches - after), most_before);
  return {edge - before * patch, edge + after * patch};
}

// Position codes jump from 360 to 0 at Greenwich, so no patch may straddle it.
Span fit_columns(Span wanted, const std::vector<double>& longitudes, int64_t patch) {
  const auto span = to_whole_patches(wanted, std::ssize(longitudes), patch);
  for (int64_t i = span.first + 1; i < span.end; ++i) {
    if (east_of_greenwich(longitudes[i]) < east_of_greenwich(longitudes[i - 1])) {
      return to_patches_around(wanted, std::ssize(longitudes), patch, i);
    }
  }
  return span;
}

double width_of(const Box& box) { return box.east - box.west + (box.east < box.west ? 360 : 0); }

void validate(const Box& box) {
  const bool sound = box.south <= box.north && box.south >= -90 && box.north <= 90 &&
                     std::abs(box.west) <= 360 && std::abs(box.east) <= 360 && width_of(box) >= 0;
  if (sound) return;
  fail<ConfigError>(
      "The region ({}) is not a box. North must not be below south, latitudes lie within 90 "
      "degrees of the equator, and longitudes within 360 of Greenwich.",
      to_string(box));
}

// The longitudes in the region's own convention. A global axis is repeated on either side.
std::vector<double> unrolled(const std::vector<double>& longitudes, const Box& region) {
  const double middle = region.west + width_of(region) / 2;
  const double turns =
      std::round((middle - std::midpoint(longitudes.front(), longitudes.back())) / 360);
  const int repeats = is_global(longitudes) ? 1 : 0;
  std::vector<double> line;
  for (int turn = -repeats; turn <= repeats; ++turn) {
    for (const double longitude : longitudes)
      line.push_back(tidy(longitude + 360 * (turns + turn)));
  }
  return line;
}

// Negative west of Greenwich if it is crossed.
void settle(std::vector<double>& longitudes) {
  const double shift = longitudes.back() >= 360 - kTolerance                ? -360
                       : longitudes.front() < -180 && longitudes.back() < 0 ? 360
                                                                            : 0;
  for (double& longitude : longitudes) longitude = tidy(longitude + shift);
}

}  // namespace

Grid ordered_grid(const formats::Axes& axes, std::string_view file) {
  const auto within = [](const std::vector<double>& axis, double limit) {
    return !axis.empty() &&
           std::ranges::all_of(axis, [&](double x) { return std::abs(x) <= limit; });
  };
  if (!within(axes.latitudes, 90 + kTolerance) || !within(axes.longitudes, 720)) {
    fail("The coordinates of {} are not degrees of latitude and longitude.", file);
  }
  Grid grid{axes.latitudes, axes.longitudes};
  auto& [latitudes, longitudes] = grid;
  for (double& latitude : latitudes) latitude = tidy(latitude);
  std::ranges::sort(latitudes, std::greater());

  for (double& longitude : longitudes) longitude = tidy(east_of_greenwich(tidy(longitude)));
  std::ranges::sort(longitudes);
  const auto repeats =
      std::ranges::unique(longitudes, [](double a, double b) { return b - a < kTolerance; });
  longitudes.erase(repeats.begin(), repeats.end());
  // A regional grid starts after its widest gap.
  size_t west = 0;
  double widest = 1.2 * (longitudes.front() + 360 - longitudes.back());
  for (size_t i = 1; i < longitudes.size(); ++i) {
    const double gap = longitudes[i] - longitudes[i - 1];
    if (gap > widest) std::tie(west, widest) = std::pair(i, gap);
  }
  const bool signed_west = longitudes.front() >= 180 && std::ranges::min(axes.longitudes) < 0;
  if (west > 0 || signed_west) {
    for (size_t i = west; i < longitudes.size(); ++i) longitudes[i] = tidy(longitudes[i] - 360);
    std::ranges::sort(longitudes);
  }
  require_even(latitudes, "latitudes", file);
  require_even(longitudes, "longitudes", file);
  return grid;
}

formats::Cells locate(const Grid& grid, const formats::Axes& axes) {
  return {find_all(grid.latitudes, axes.latitudes, [](double latitude) { return latitude; }),
          find_all(grid.longitudes, axes.longitudes, east_of_greenwich)};
}

bool same_spacing(const Grid& first, const Grid& second) {
  const auto alike = [](double a, double b) { return std::abs(a - b) <= 0.05 * a; };
  return alike(spacing(first.latitudes), spacing(second.latitudes)) &&
         alike(spacing(first.longitudes), spacing(second.longitudes));
}

Fit fit_region(const Grid& available, const std::optional<Box>& region, int64_t patch,
               int64_t margin) {
  if (patch < 1 || margin < 0)
    fail<ConfigError>("The patch must be positive, and the margin not negative.");
  if (region) validate(*region);
  Grid cells = available;
  Span rows{0, cells.rows()};
  Span columns{0, cells.columns()};
  if (region) {
    const double east = region->west + width_of(*region);
    const double north_step = spacing(cells.latitudes);
    const double east_step = spacing(cells.longitudes);
    // A box that, once grown, would meet itself around the globe takes all of it.
    const bool around =
        is_global(cells.longitudes) &&
        width_of(*region) + east_step * (2 * (margin + patch) - 1) > 360 - kTolerance;
    if (!around) {
      cells.longitudes = unrolled(cells.longitudes, *region);
      columns = where(cells.longitudes, [&](double x) {
        return x >= region->west - kTolerance && x <= east + kTolerance;
      });
    }
    rows = where(cells.latitudes, [&](double y) {
      return y >= region->south - kTolerance && y <= region->north + kTolerance;
    });
    const auto have = cells.box();
    const auto beyond = [](double distance, double step) {
      return distance > std::max(step - kTolerance, kTolerance);
    };
    if (rows.size() == 0 || columns.size() == 0 || beyond(region->north - have.north, north_step) ||
        beyond(have.south - region->south, north_step) ||
        (!around &&
         (beyond(have.west - region->west, east_step) || beyond(east - have.east, east_step)))) {
      fail(
          "The region ({}) is not covered by the data, which has {}. Change data.region, or "
          "fetch data for it.",
          to_string(*region), to_string(available));
    }
  }

  const auto with_margin = [&](Span span, int64_t size) {
    return Span{span.first - margin, span.end + margin}.within({0, size});
  };
  Span all_rows = with_margin(rows, cells.rows());
  Span all_columns = with_margin(columns, cells.columns());
  if (patch > 1) {
    all_rows = to_whole_patches(all_rows, cells.rows(), patch);
    all_columns = fit_columns(all_columns, cells.longitudes, patch);
    if (std::min(all_rows.size(), all_columns.size()) < kFewestPatches * patch) {
      fail(
          "The model needs at least {0} by {0} cells, in whole patches of {1} that do not "
          "straddle Greenwich, but the data has {2}. Fetch a larger box.",
          kFewestPatches * patch, patch, to_string(available));
    }
  }
  const auto crop = [&](Span some_rows, Span some_columns) {
    auto grid =
        cells.crop({some_rows.first, some_columns.first, some_rows.size(), some_columns.size()});
    settle(grid.longitudes);
    return grid;
  };
  const auto kept_rows = rows.within(all_rows);
  const auto kept_columns = columns.within(all_columns);
  if (kept_rows.size() <= 0 || kept_columns.size() <= 0) {
    fail("The region lies in the edge that is trimmed off the data's {}. Fetch a larger box.",
         to_string(available));
  }
  return {crop(all_rows, all_columns),
          {kept_rows.first - all_rows.first, kept_columns.first - all_columns.first,
           kept_rows.size(), kept_columns.size()},
          crop(rows, columns)};
}

}  // namespace australis::data
