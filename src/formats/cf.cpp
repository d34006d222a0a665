#include "formats/cf.h"

#include <fmt/ranges.h>

#include <set>

#include "australis/core/text.h"
#include "australis/formats/netcdf_file.h"
#include "formats/array_field.h"
#include "formats/cf_coordinates.h"

namespace australis::formats {
namespace {

std::optional<size_t> axis_of(const Array& array, const std::string& dimension) {
  const auto found = std::ranges::find(array.dimensions, dimension);
  if (found == array.dimensions.end()) return std::nullopt;
  return found - array.dimensions.begin();
}

std::vector<std::string> aliases_of(const Array& array) {
  std::vector<std::string> aliases{array.text("GRIB_shortName"), array.text("short_name")};
  const auto code = array.number("code");  // cdo keeps the GRIB 1 number.
  if (code && array.number("table") == 128) aliases.push_back(fmt::format("var{}", *code));
  aliases.push_back(array.text("standard_name"));
  return aliases;
}

// Ours is an attribute; WeatherBench's is in the name, as in total_precipitation_6hr.
std::optional<Hours> accumulation_of(const Array& array) {
  const double stated = array.number("accumulation_hours").value_or(0);
  if (stated >= 1 && stated < 1e4) return Hours(std::lround(stated));
  for (const int hours : {1, 3, 6, 12, 24}) {
    if (array.name.ends_with(fmt::format("_{}hr", hours))) return Hours(hours);
  }
  return std::nullopt;
}

// Describes the arrays of one file, reading each coordinate once.
class Describer {
 public:
  Describer(const Arrays& arrays, const nlohmann::json& globals) : globals_(globals) {
    for (const auto& array : arrays) {
      if (const auto role = role_of(*array)) roles_.emplace_back(array.get(), *role);
    }
  }

  std::shared_ptr<Field> describe(const std::shared_ptr<const Array>& array) {
    auto field = std::make_shared<ArrayField>(array);
    field->file = array->file;
    field->name = array->name;
    field->aliases = aliases_of(*array);
    field->units = array->text("units");
    field->accumulation = accumulation_of(*array);
    field->from_australis = globals_.contains(kFileVersionAttribute);
    field->connections = array->connections;
    if (array->type.kind != 'f')
      field->resolution = std::abs(array->number("scale_factor").value_or(1));
    try {
      const auto coordinates = coordinates_of(*array);
      place_levels(*field, *array, coordinates);
      place_cells(*field, *array, coordinates);
      place_records(*field, *array, coordinates);
      field->refusal = array->refusal;
    } catch (const io::Fault& error) {
      field->refusal = error.what();
    }
    return field;
  }

 private:
  std::string global_text(const char* name) const {
    return globals_.contains(name) && globals_[name].is_string() ? globals_[name].get<std::string>()
                                                                 : "";
  }

  Coordinates coordinates_of(const Array& array) const {
    const auto listed = array.text("coordinates") + " " + global_text("coordinates");
    const auto merit = [&](const Array& coordinate) {
      const bool is_axis = coordinate.dimensions == std::vector{coordinate.name};
      return std::pair(is_axis, lists(listed, coordinate.name));
    };
    Coordinates found;
    for (const auto& [coordinate, role] : roles_) {
      bool fits = true;
      for (size_t i = 0; i < coordinate->shape.size(); ++i) {
        const auto axis = axis_of(array, coordinate->dimensions[i]);
        fits = fits && axis && array.shape[*axis] == coordinate->shape[i];
      }
      // A lone level or height may belong to another variable of the file.
      const bool vertical = role == Role::pressure || role == Role::height;
      if (!fits || (vertical && coordinate->shape.empty() && !lists(listed, coordinate->name)))
        continue;
      if (!found.contains(role) || merit(*coordinate) > merit(*found[role]))
        found[role] = coordinate;
    }
    return found;
  }

  void place_levels(ArrayField& field, const Array& array, const Coordinates& coordinates) {
    if (const auto found = coordinates.find(Role::pressure); found != coordinates.end()) {
      const Array& pressure = *found->second;
      if (!levels_.contains(&pressure)) levels_.emplace(&pressure, levels_in_hpa(pressure));
      field.levels = levels_.at(&pressure);
      if (!pressure.shape.empty()) field.level_axis = axis_of(array, pressure.dimensions.front());
    }
    const auto height = coordinates.find(Role::height);
    if (height != coordinates.end() && product_up_to(height->second->shape, 1) == 1) {
      field.height = coordinate_values(*height->second).front();
    }
  }

  void place_cells(ArrayField& field, const Array& array, const Coordinates& coordinates) {
    const auto line = [&](Role role) {
      const auto found = coordinates.find(role);
      return found != coordinates.end() && found->second->shape.size() == 1 ? found->second
                                                                            : nullptr;
    };
    const Array* latitude = line(Role::latitude);
    const Array* longitude = line(Role::longitude);
    if (latitude == nullptr || longitude == nullptr ||
        latitude->dimensions == longitude->dimensions) {
      fail<io::Fault>(
          "it is on a projected or irregular grid with the axes ({}), not on latitude and "
          "longitude. Regrid it, for example with `cdo remapbil`",
          fmt::join(array.dimensions, ", "));
    }
    field.row_axis = *axis_of(array, latitude->dimensions.front());
    field.column_axis = *axis_of(array, longitude->dimensions.front());
    if (field.level_axis == field.row_axis || field.level_axis == field.column_axis) {
      fail<io::Fault>("its pressure varies with latitude or longitude");
    }
    auto& axes = axes_[{latitude, longitude}];
    if (!axes)
      axes =
          std::make_shared<Axes>(Axes{coordinate_values(*latitude), coordinate_values(*longitude)});
    field.axes = axes;
  }

  void place_records(ArrayField& field, const Array& array, Coordinates coordinates) {
    using enum Role;
    for (const Role role : {latitude, longitude, pressure, height}) coordinates.erase(role);
    std::set<std::string> known{"expver"};
    for (const auto& [role, coordinate] : coordinates) {
      known.insert(coordinate->dimensions.begin(), coordinate->dimensions.end());
    }
    std::vector<std::string> dimensions;
    Index sizes;
    for (size_t axis = 0; axis < array.shape.size(); ++axis) {
      if (axis == field.row_axis || axis == field.column_axis || axis == field.level_axis) continue;
      if (array.shape[axis] == 1) continue;
      if (!known.contains(array.dimensions[axis])) {
        fail<io::Fault>(
            "its axis '{}' has {} values, and no coordinate that makes it a time, a pressure or "
            "an ensemble member. Select one value, or interpolate to pressure levels",
            array.dimensions[axis], array.shape[axis]);
      }
      field.record_axes.push_back(axis);
      dimensions.push_back(array.dimensions[axis]);
      sizes.push_back(array.shape[axis]);
    }
    auto& records = records_[{coordinates, dimensions, sizes}];
    if (!records) {
      auto all = records_of(coordinates, dimensions, sizes);
      drop_unfilled(all);
      records = std::make_shared<std::vector<Record>>(std::move(all));
    }
    field.records = records;
  }

  // The time axis of ARCO-ERA5 runs from 1900 to 2050, of which these attributes mark the part
  // filled.
  void drop_unfilled(std::vector<Record>& records) const {
    const auto first = global_text("valid_time_start");
    const auto last =
        std::max(global_text("valid_time_stop"), global_text("valid_time_stop_era5t"));
    if (last.empty()) return;
    const auto filled = parse_period(first.empty() ? "0001-01-01" : first, last);
    std::erase_if(records, [&](const Record& record) {
      return record.valid != kNoTime && !filled.contains(record.valid);
    });
  }

  const nlohmann::json& globals_;
  std::vector<std::pair<const Array*, Role>> roles_;
  std::map<const Array*, std::vector<double>> levels_;
  std::map<std::pair<const Array*, const Array*>, std::shared_ptr<const Axes>> axes_;
  std::map<std::tuple<Coordinates, std::vector<std::string>, Index>,
           std::shared_ptr<const std::vector<Record>>>
      records_;
};

}  // namespace

Fields cf_fields(const Arrays& arrays, const nlohmann::json& global_attributes) {
  std::set<std::string> bounds;
  for (const auto& array : arrays) bounds.insert(array->text("bounds"));
  Describer describer(arrays, global_attributes);
  Fields fields;
  for (const auto& array : arrays) {
    const bool holds_values = array->shape.size() >= 2 && product_up_to(array->shape, 1) > 0;
    if (holds_values && !role_of(*array) && !bounds.contains(array->name)) {
      fields.push_back(describer.describe(array));
    }
  }
  return fields;
}

}  // namespace australis::formats
