#include "australis/data/regions.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "australis/core/error.h"
#include "australis/core/text.h"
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

    // Each holds the country as Natural Earth draws it.
    {"algeria", {38, 18.25, -9, 12.75}},
    {"angola", {-4, -18.75, 11, 24.75}},
    {"benin", {13, 5.25, 0, 4.75}},
    {"botswana", {-17, -27.75, 19, 29.75}},
    {"burkina-faso", {16, 9.25, -6, 2.75}},
    {"burundi", {-2, -4.75, 28, 31.75}},
    {"cabo-verde", {18, 14.25, -26, -22.25}},
    {"cameroon", {14, 1.25, 8, 16.75}},
    {"central-african-republic", {12, 1.25, 14, 27.75}},
    {"chad", {24, 7.25, 13, 24.75}},
    {"comoros", {-11, -13.75, 43, 45.75}},
    {"congo", {4, -5.75, 11, 18.75}},
    {"cote-d-ivoire", {11, 4.25, -9, -2.25}},
    {"djibouti", {13, 10.25, 41, 43.75}},
    {"dr-congo", {6, -13.75, 12, 31.75}},
    {"egypt", {32, 21.25, 24, 37.75}},
    {"equatorial-guinea", {4, -1.75, 5, 11.75}},
    {"eritrea", {19, 12.25, 36, 43.75}},
    {"eswatini", {-25, -27.75, 30, 32.75}},
    {"ethiopia", {15, 3.25, 32, 48.75}},
    {"gabon", {3, -4.75, 8, 14.75}},
    {"gambia", {15, 12.25, -17, -13.25}},
    {"ghana", {12, 4.25, -4, 1.75}},
    {"guinea", {13, 6.25, -16, -7.25}},
    {"guinea-bissau", {13, 10.25, -17, -13.25}},
    {"kenya", {6, -5.75, 33, 42.75}},
    {"lesotho", {-28, -30.75, 27, 29.75}},
    {"liberia", {9, 4.25, -12, -7.25}},
    {"libya", {34, 19.25, 9, 25.75}},
    {"madagascar", {-11, -26.75, 42, 51.75}},
    {"malawi", {-9, -17.75, 32, 36.75}},
    {"mali", {25, 9.25, -13, 4.75}},
    {"mauritania", {28, 14.25, -18, -4.25}},
    {"mauritius", {-10, -20.75, 56, 63.75}},
    {"morocco", {37, 27.25, -14, -0.25}},
    {"mozambique", {-10, -27.75, 30, 41.75}},
    {"namibia", {-16, -29.75, 11, 25.75}},
    {"niger", {24, 11.25, 0, 16.75}},
    {"nigeria", {14, 3.25, 2, 14.75}},
    {"rwanda", {0, -3.75, 28, 31.75}},
    {"sao-tome-and-principe", {2, -0.75, 6, 8.75}},
    {"senegal", {17, 11.25, -18, -11.25}},
    {"seychelles", {-3, -10.75, 46, 56.75}},
    {"sierra-leone", {10, 6.25, -14, -10.25}},
    {"somalia", {12, -1.75, 40, 51.75}},
    {"south-sudan", {13, 3.25, 24, 36.75}},
    {"sudan", {23, 8.25, 21, 38.75}},
    {"tanzania", {0, -12.75, 29, 40.75}},
    {"togo", {12, 5.25, -1, 2.75}},
    {"tunisia", {38, 29.25, 7, 11.75}},
    {"uganda", {5, -1.75, 29, 35.75}},
    {"western-sahara", {28, 20.25, -18, -8.25}},
    {"zambia", {-8, -18.75, 21, 33.75}},
    {"zimbabwe", {-15, -22.75, 25, 33.75}},
};

// Other names, in the form that spelled_plainly gives them.
constexpr std::pair<std::string_view, std::string_view> kOtherNames[]{
    {"cape-verde", "cabo-verde"},
    {"congo-brazzaville republic-of-congo republic-of-the-congo", "congo"},
    {"ivory-coast côte-d-ivoire cote-divoire côte-d’ivoire", "cote-d-ivoire"},
    {"drc congo-kinshasa democratic-republic-of-congo democratic-republic-of-the-congo",
     "dr-congo"},
    {"swaziland", "eswatini"},
    {"the-gambia", "gambia"},
    {"sao-tome são-tomé são-tomé-and-príncipe", "sao-tome-and-principe"}};

std::string spelled_plainly(std::string_view name) {
  auto plain = lower_case(name);
  std::ranges::replace_if(
      plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '\''; }, '-');
  for (const auto& [others, ours] : kOtherNames) {
    if (lists(others, plain)) return std::string(ours);
  }
  return plain;
}

}  // namespace

std::span<const NamedRegion> named_regions() { return kRegions; }

Box named_region(std::string_view name) {
  const auto plain = spelled_plainly(name);
  std::vector<std::string_view> names;
  for (const auto& region : kRegions) {
    if (region.name == plain) return region.box;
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
