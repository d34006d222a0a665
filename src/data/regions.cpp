#include "australis/data/regions.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "australis/core/error.h"
#include "data/geometry.h"

namespace australis::data {
namespace {

// North, south, west, east. At 0.25 degrees each is a whole number of 4-cell patches.
constexpr NamedRegion kRegions[]{
    // The boxes of the AIMS South Africa study.
    {"south-africa", {-22, -37.75, 15.25, 35}},
    {"usa", {54.75, 20, 230, 299.75}},
    {"europe", {69.75, 35, 0, 39.75}},

    {"africa", {38, -35.75, -26, 57.75}},
    {"north-africa", {38, 18.25, -18, 37.75}},
    {"west-africa", {25, 2.25, -18, 15.75}},
    {"sahel", {20, 10.25, -18, 39.75}},
    {"central-africa", {15, -13.75, 8, 31.75}},
    {"east-africa", {18, -11.75, 28, 51.75}},
    {"southern-africa", {-8, -35.75, 11, 41.75}},
    {"egypt", {32, 21.25, 24, 37.75}},
    {"ethiopia", {15, 3.25, 32, 48.75}},
    {"ghana", {12, 4.25, -4, 1.75}},
    {"kenya", {6, -5.75, 33, 42.75}},
    {"madagascar", {-11, -26.75, 42, 51.75}},
    {"morocco", {37, 27.25, -14, -0.25}},
    {"nigeria", {14, 3.25, 2, 14.75}},
    {"rwanda", {0, -3.75, 28, 31.75}},
    {"senegal", {17, 11.25, -18, -11.25}},
    {"tanzania", {0, -12.75, 29, 40.75}},
    {"uganda", {5, -1.75, 29, 35.75}},
};

}  // namespace

std::span<const NamedRegion> named_regions() { return kRegions; }

Box named_region(std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto& region : kRegions) {
    if (region.name == name) return region.box;
    names.push_back(region.name);
  }
  fail<ConfigError>("Unknown region '{}'. Give north, south, west and east, or one of {}.", name,
                    fmt::join(names, ", "));
}

Grid grown_grid(const Box& region, double spacing, int64_t patch, int64_t margin) {
  if (!(spacing >= 0.01)) fail<ConfigError>("A grid spacing of {} degrees is under 0.01.", spacing);
  const auto globe = Grid::regular({90, -90, 0, 360 - spacing}, spacing);
  const auto available = ordered_grid({globe.latitudes, globe.longitudes}, "the globe");
  return fit_region(available, region, patch, margin).grid;
}

}  // namespace australis::data
