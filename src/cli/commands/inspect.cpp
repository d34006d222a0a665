#include <spdlog/spdlog.h>

#include "australis/data/describe.h"
#include "australis/model/adapter_record.h"
#include "australis/model/model.h"
#include "australis/weights/hash.h"
#include "cli/command.h"
#include "cli/config/config.h"

namespace australis::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

int64_t count_values(const auto& tensors) {
  int64_t count = 0;
  for (const at::Tensor& tensor : tensors) count += tensor.numel();
  return count;
}

Json describe_adapter(const fs::path& folder) {
  const auto adapter = model::load_adapter(folder);
  Json description{{"kind", "adapter"},
                   {"rank", adapter.rank},
                   {"alpha", adapter.alpha},
                   {"low_rank_layers", adapter.layers.size()},
                   {"fully_trained_tensors", adapter.replacements.size()},
                   {"parameters", count_values(adapter.tensors())}};
  description.update(Json(model::record_of(adapter)));
  for (auto& ends : description["training_periods"]) {
    ends = fmt::format("{} to {}", ends[0].get<std::string>(), ends[1].get<std::string>());
  }
  return description;
}

Json describe_checkpoint(const fs::path& file) {
  const auto tensors = weights::read_tensors(file).tensors;
  int64_t parameters = 0;
  for (const auto& [name, tensor] : tensors) parameters += tensor.numel();
  const auto sha256 = weights::sha256_of_file(file);
  Json description{{"kind", "checkpoint"},
                   {"tensors", tensors.size()},
                   {"parameters", parameters},
                   {"sha256", sha256},
                   {"presets", Json::array()}};
  for (const auto& preset : model::presets()) {
    if (preset.published.sha256 == sha256) description["published_as"] = preset.published.name;
    try {
      const auto model = model::load_model(preset, file);
      description["presets"].push_back(preset.name);
      if (description.contains("fingerprint")) continue;
      description["fingerprint"] = weights::fingerprint(model.parameters);
    } catch (const Error& error) {
      spdlog::debug("{}", error.what());
    }
  }
  if (description["presets"].empty()) description["problems"] = {"It fits none of the presets."};
  return description;
}

// A shell expands `inspect *.nc` into several paths, which arrive among the overrides.
Json describe_data(const Call& call) {
  std::vector<std::string> files{call["PATH"]};
  std::vector<std::string> overrides;
  for (const auto& word : call.overrides) {
    (fs::exists(word) || word.find('=') == std::string::npos ? files : overrides).push_back(word);
  }
  auto options = load_config({"inspect", "", fs::current_path()}, overrides).data;
  options.files = files;
  return data::describe(options);
}

Json describe(const Call& call) {
  const fs::path path = call["PATH"];
  const auto extension = path.extension();
  if (fs::exists(path / "adapter_config.json")) return describe_adapter(path);
  if (fs::exists(path / "adapter/adapter_config.json")) return describe_adapter(path / "adapter");
  if (path.filename() == "adapter_config.json" || path.filename() == "adapter_model.safetensors") {
    return describe_adapter(fs::absolute(path).parent_path());
  }
  for (const auto* weights : {".ckpt", ".safetensors", ".pt", ".pth", ".bin"}) {
    if (extension == weights) return describe_checkpoint(path);
  }
  return describe_data(call);
}

std::string to_text(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_number_float()) return fmt::format("{:.6g}", value.get<double>());
  if (value.is_null()) return "-";
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items()) {
    parts.push_back(value.is_object() ? key + " " + to_text(item) : to_text(item));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void print_variables(const Json& variables) {
  static constexpr std::string_view kRow = "{:<10}{:>12}{:>12}  {:<9}{:>7}{:>9}  {}\n";
  fmt::print("\n");
  fmt::print(kRow, "variable", "min", "max", "units", "times", "missing", "levels");
  for (const auto& [name, facts] : variables.items()) {
    const auto cell = [&](const char* key) { return to_text(facts.value(key, Json())); };
    fmt::print(kRow, name, cell("min"), cell("max"), cell("units"), cell("times"), cell("missing"),
               cell("levels"));
  }
}

void print_for_people(const Json& description) {
  for (const auto& [key, value] : description.items()) {
    if (key == "variables" || key == "problems" || value.empty()) continue;
    const bool span = (key == "times" || key == "starts") && value.size() > 2;
    fmt::print("{}: {}\n", key,
               span ? fmt::format("{}, from {} to {}", value.size(), to_text(value.front()),
                                  to_text(value.back()))
                    : to_text(value));
  }
  if (description.contains("variables")) print_variables(description["variables"]);
  for (const auto& problem : description.value("problems", Json::array())) {
    fmt::print("Problem: {}\n", to_text(problem));
  }
}

void inspect(const Call& call) {
  const auto description = describe(call);
  if (!call.has("--json")) return print_for_people(description);
  fmt::print("{}\n", description.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

Command inspect_command() {
  return {.name = "inspect",
          .summary = "Describe data files, a checkpoint or an adapter",
          .options = {{"PATH", "NetCDF, GRIB, Zarr, a checkpoint or an adapter's folder", "", true},
                      {"--json", "Print JSON"}},
          .examples = {"australis inspect era5/*.nc",
                       "australis inspect model-output.nc --json 'data.rename={TEMP2: 2t}'",
                       "australis inspect runs/south-africa-era5/adapter"},
          .run = inspect};
}

}  // namespace australis::cli
