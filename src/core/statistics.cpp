// The figures are those of Microsoft's Aurora 2.0.1 (MIT licence), which its weights depend on.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "australis/core/error.h"
#include "australis/core/variables.h"

namespace australis {
namespace {

constexpr std::array kLevels{50, 100, 150, 200, 250, 300, 400, 500, 600, 700, 850, 925, 1000};

const std::map<std::string_view, Statistics> kSingleLevel{
    {"2t", {278.514, 21.22036}},
    {"10u", {-0.05135059, 5.547512}},
    {"10v", {0.189158, 4.765339}},
    {"msl", {100957.8, 1332.246}},
    {"lsm", {0.0, 1.0}},
    {"slt", {0.0, 7.0}},
    {"z_sfc", {-1386.496, 58844.67}},
};

const std::map<std::string_view, std::array<Statistics, kLevels.size()>> kUpperAir{
    {"z",
     {{{199373.0, 5875.553},
       {157642.1, 5510.64},
       {133141.4, 5823.912},
       {115330.0, 5820.169},
       {101223.1, 5536.585},
       {89414.15, 5091.916},
       {69980.38, 4150.851},
       {54115.37, 3353.187},
       {40648.33, 2695.808},
       {28928.82, 2136.436},
       {13749.78, 1470.321},
       {7015.005, 1228.997},
       {738.1545, 1072.307}}}},
    {"u",
     {{{5.653076, 15.29281},
       {10.27951, 13.52611},
       {13.54061, 16.04335},
       {14.20915, 17.6763},
       {13.34584, 17.9671},
       {11.80173, 17.11917},
       {8.817291, 14.34276},
       {6.563273, 11.98419},
       {4.814521, 10.33421},
       {3.345237, 9.168821},
       {1.418379, 8.188043},
       {0.6172657, 7.940808},
       {-0.03328723, 6.141778}}}},
    {"v",
     {{{0.004226111, 7.058931},
       {0.01411897, 7.47931},
       {-0.03697671, 9.57199},
       {-0.04507801, 11.88069},
       {-0.02980338, 13.38039},
       {-0.0229477, 13.34044},
       {-0.01771003, 11.22955},
       {-0.02387986, 9.181708},
       {-0.02716674, 7.803569},
       {0.02153583, 6.87104},
       {0.142815, 6.264443},
       {0.205348, 6.470644},
       {0.1867637, 5.308203}}}},
    {"t",
     {{{212.4864, 10.26284},
       {208.4042, 12.52901},
       {213.3201, 8.928709},
       {218.0615, 7.189547},
       {222.771, 8.529282},
       {228.8696, 10.71679},
       {242.1368, 12.69102},
       {252.9492, 13.06447},
       {261.1347, 13.42046},
       {267.401, 14.76523},
       {274.56, 15.5888},
       {277.3572, 16.08798},
       {281.013, 17.13983}}}},
    {"q",
     {{{2.67818e-06, 3.571687e-07},
       {2.633677e-06, 5.703754e-07},
       {5.254625e-06, 3.794077e-06},
       {1.940632e-05, 2.267534e-05},
       {5.773618e-05, 7.446644e-05},
       {0.0001273861, 0.0001684361},
       {0.0003855659, 0.0005078644},
       {0.0008529599, 0.001079294},
       {0.001541429, 0.001769722},
       {0.002431637, 0.002549169},
       {0.004575618, 0.004112368},
       {0.006033134, 0.005071058},
       {0.007030342, 0.005913548}}}},
};

}  // namespace

std::span<const int> known_levels() { return kLevels; }

Statistics published_statistics(std::string_view name, int level) {
  if (const auto single = kSingleLevel.find(name); single != kSingleLevel.end())
    return single->second;
  const auto column = kUpperAir.find(name);
  if (column == kUpperAir.end()) fail<ConfigError>("Aurora has no statistics for '{}'.", name);
  const auto* position = std::ranges::find(kLevels, level);
  if (position == kLevels.end()) {
    fail<ConfigError>("Aurora does not know the level {} hPa. Choose data.levels from {}.", level,
                      fmt::join(kLevels, ", "));
  }
  return column->second[position - kLevels.begin()];
}

}  // namespace australis
