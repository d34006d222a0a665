#include "data/names.h"

#include "australis/core/error.h"
#include "australis/core/text.h"

namespace australis::data {
namespace {

struct Spelling {
  std::string_view variable;
  bool in_metres = false;
};

// Beside its listed spellings, a variable answers to its own names, CDS's, and cdo's GRIB 1 number.
// The first variable with a name has it, so `geopotential` is the one aloft.
std::optional<Spelling> find_spelling(std::string_view name) {
  const auto word = lower_case(name);
  if (word.empty()) return std::nullopt;
  for (const auto& known : catalogue().all()) {
    if (is_one_of(word, {known.name, known.file_name, known.cds_name}) ||
        lists(known.spellings, word) ||
        (word.starts_with("var") && word.substr(3) == std::to_string(known.grib_parameter)))
      return Spelling{known.name};
    if (lists(known.height_spellings, word)) return Spelling{known.name, true};
  }
  return std::nullopt;
}

// An upper-air name without pressure levels may stand for a field at the surface.
std::string_view variable_of(const Spelling& spelling, const formats::Field& field) {
  const auto name = spelling.variable;
  if (!field.levels.empty()) return name;
  if (name == "t" && field.height == 2) return "2t";
  if (name == "u" && field.height == 10) return "10u";
  if (name == "v" && field.height == 10) return "10v";
  return name == "z" && !spelling.in_metres ? "z_sfc" : name;
}

std::optional<MatchedField> identify(const std::shared_ptr<formats::Field>& field,
                                     const std::map<std::string, std::string>& rename) {
  const auto renamed = rename.find(field->name);
  std::vector names{field->name};
  names.insert(names.end(), field->aliases.begin(), field->aliases.end());
  if (renamed != rename.end()) names = {renamed->second};
  for (int i = 0; i < std::ssize(names); ++i) {
    const auto spelling = find_spelling(names[i]);
    if (!spelling) continue;
    const auto& meant = variable(variable_of(*spelling, *field));
    if (meant.kind != VariableKind::upper_air && field->levels.size() > 1) continue;
    // Attributes outlive what is computed from a variable, so they do not name a field without
    // the levels that the variable needs.
    if (meant.kind == VariableKind::upper_air && field->levels.empty() && i > 0) continue;
    const bool vague = spelling->in_metres || (meant.accumulates && !field->accumulation);
    const int match_rank = renamed != rename.end() ? -1 : 2 * i + (vague ? 1 : 0);
    return MatchedField{field, &meant, spelling->in_metres, match_rank};
  }
  return std::nullopt;
}

constexpr double kGravity = 9.80665;

}  // namespace

Inventory identify(const formats::Fields& fields,
                   const std::map<std::string, std::string>& rename) {
  for (const auto& [from, to] : rename) {
    if (!find_spelling(to)) variable(to);  // Throws, listing the known names.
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

Conversion to_si(const MatchedField& source) {
  auto units = lower_case(source.field->units);
  std::erase_if(units, [](char letter) {
    return std::string_view(" *^()._{}").find(letter) != std::string_view::npos;
  });
  if (is_one_of(units, {"", "unknown", "~"})) return {source.in_metres ? kGravity : 1};
  for (const auto& form : source.variable->unit_forms) {
    if (lists(form.spellings, units)) return {form.scale, form.offset};
  }
  if (source.variable->free_text_units || source.field->units == source.variable->units) return {};
  fail(
      "'{}' in {} has the units '{}', which cannot be converted to {}. Convert it, or correct its "
      "units attribute.",
      source.field->name, source.field->file, source.field->units, source.variable->units);
}

}  // namespace australis::data
