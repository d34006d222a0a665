#include "data/names.h"

#include "australis/core/error.h"
#include "data/text.h"

namespace australis::data {
namespace {

struct Spelling {
  std::string_view variable;
  std::string_view names;
  bool in_metres = false;
};

// ECMWF's short names, CDS's NetCDF names, NCAR's, cdo's GRIB 1 numbers, WeatherBench's long
// names, CMIP's names, and CF standard names.
constexpr Spelling kSpellings[]{
    {"2t", "2t t2m var_2t var167 2m_temperature tas"},
    {"10u", "10u u10 u10m var_10u var165 10m_u_component_of_wind uas"},
    {"10v", "10v v10 v10m var_10v var166 10m_v_component_of_wind vas"},
    {"msl",
     "msl var151 mean_sea_level_pressure psl mslp prmsl slp air_pressure_at_mean_sea_level "
     "air_pressure_at_sea_level"},
    {"tp",
     "tp var228 total_precipitation total_precipitation_1hr total_precipitation_3hr "
     "total_precipitation_6hr "
     "total_precipitation_12hr total_precipitation_24hr"},
    {"2d", "2d d2m var_2d var168 2m_dewpoint_temperature"},
    {"z", "z var129 geopotential"},
    {"z", "gh var156 zg hgt geopotential_height", true},
    {"u", "u var131 u_component_of_wind ua uwnd eastward_wind"},
    {"v", "v var132 v_component_of_wind va vwnd northward_wind"},
    {"t", "t var130 temperature ta air_temperature"},
    {"q", "q var133 specific_humidity hus shum"},
    {"lsm", "lsm var172 land_sea_mask land_binary_mask"},
    {"z_sfc", "z_sfc geopotential_at_surface surface_geopotential"},
    {"z_sfc", "orog orography surface_altitude", true},
    {"slt", "slt var43 soil_type"},
};

const Spelling* find_spelling(std::string_view name) {
  const auto word = lower_case(name);
  const auto* found = std::ranges::find_if(
      kSpellings, [&](const Spelling& spelling) { return lists(spelling.names, word); });
  return found == std::end(kSpellings) ? nullptr : found;
}

// An upper-air name without pressure levels may stand for a field at the surface.
std::string_view variable_of(const Spelling& spelling, const Field& field) {
  const auto name = spelling.variable;
  if (!field.levels.empty()) return name;
  if (name == "t" && field.height == 2) return "2t";
  if (name == "u" && field.height == 10) return "10u";
  if (name == "v" && field.height == 10) return "10v";
  return name == "z" && !spelling.in_metres ? "z_sfc" : name;
}

std::optional<Source> identify(const std::shared_ptr<Field>& field,
                               const std::map<std::string, std::string>& rename) {
  const auto renamed = rename.find(field->name);
  std::vector names{field->name};
  names.insert(names.end(), field->aliases.begin(), field->aliases.end());
  if (renamed != rename.end()) names = {renamed->second};
  for (int i = 0; i < std::ssize(names); ++i) {
    const Spelling* spelling = find_spelling(names[i]);
    if (spelling == nullptr) continue;
    const auto& meant = variable(variable_of(*spelling, *field));
    if (meant.kind != VariableKind::upper_air && field->levels.size() > 1) continue;
    // Attributes outlive what is computed from a variable, so they do not name a field without
    // the levels that the variable needs.
    if (meant.kind == VariableKind::upper_air && field->levels.empty() && i > 0) continue;
    const bool vague = spelling->in_metres || (meant.name == "tp" && !field->accumulation);
    const int doubt = renamed != rename.end() ? -1 : 2 * i + (vague ? 1 : 0);
    return Source{field, &meant, spelling->in_metres, doubt};
  }
  return std::nullopt;
}

constexpr double kGravity = 9.80665;

struct Unit {
  std::string_view variables;
  std::string_view spellings;  // In lower case, without spaces and punctuation.
  Conversion conversion;
};

constexpr Unit kUnits[]{
    {"2t 2d t", "k kelvin kelvins degk degreek degreesk", {}},
    {"2t 2d t", "c °c degc degreec degreesc celsius degreecelsius degreescelsius", {1, 273.15}},
    {"10u 10v u v", "ms-1 m/s m/sec meter/second meters/second metres/second meterspersecond", {}},
    {"10u 10v u v", "kt kts kn knot knots", {1852.0 / 3600}},
    {"10u 10v u v", "km/h kmh-1", {1 / 3.6}},
    {"msl", "pa pascal pascals", {}},
    {"msl", "hpa mb mbar millibar millibars hectopascal hectopascals", {100}},
    {"msl", "kpa", {1000}},
    {"z z_sfc", "m2s-2 m2/s2 jkg-1 j/kg", {}},
    {"z z_sfc", "m gpm meter meters metre metres", {kGravity}},
    {"z z_sfc", "dam gpdm gpdam", {10 * kGravity}},
    {"q", "kgkg-1 kg/kg 1 gg-1 g/g", {}},
    {"q", "gkg-1 g/kg", {1e-3}},
    {"tp", "m meter meters metre metres mofwaterequivalent", {}},
    {"tp", "mm kgm-2 kg/m2", {1e-3}},
    {"lsm", "% percent", {0.01}},
};

}  // namespace

Inventory identify(const Fields& fields, const std::map<std::string, std::string>& rename) {
  for (const auto& [from, to] : rename) {
    if (find_spelling(to) == nullptr) variable(to);  // Throws, listing the known names.
  }
  Inventory inventory;
  for (const auto& field : fields) {
    if (auto source = identify(field, rename)) {
      inventory.sources.push_back(std::move(*source));
    } else {
      inventory.unknown.push_back(field);
    }
  }
  return inventory;
}

Conversion to_si(const Source& source) {
  const auto name = source.variable->name;
  auto units = lower_case(source.field->units);
  std::erase_if(units, [](char letter) {
    return std::string_view(" *^()._{}").find(letter) != std::string_view::npos;
  });
  if (is_one_of(units, {"", "unknown", "~"})) return {source.in_metres ? kGravity : 1};
  for (const auto& unit : kUnits) {
    if (lists(unit.variables, name) && lists(unit.spellings, units)) return unit.conversion;
  }
  if (name == "lsm" || name == "slt") return {};  // Their "units" are free text.
  fail(
      "'{}' in {} has the units '{}', which cannot be converted to {}. Convert it, or correct its "
      "units attribute.",
      source.field->name, source.field->file, source.field->units, source.variable->units);
}

}  // namespace australis::data
