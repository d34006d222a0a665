#include "australis/jobs/inspect.h"

#include <spdlog/spdlog.h>

#include "australis/config/config.h"
#include "australis/core/context.h"
#include "australis/data/describe.h"
#include "australis/model/adapter_record.h"
#include "australis/model/model.h"
#include "australis/weights/hash.h"

namespace australis::jobs {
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

}  // namespace

Json inspect(const std::vector<std::string>& paths, const std::vector<std::string>& overrides) {
  if (paths.empty()) fail<ConfigError>("inspect: expected a path, but found none.");
  const fs::path path = paths.front();
  const auto extension = path.extension();
  if (fs::exists(path / "adapter_config.json")) return describe_adapter(path);
  if (fs::exists(path / "adapter/adapter_config.json")) return describe_adapter(path / "adapter");
  if (path.filename() == "adapter_config.json" || path.filename() == "adapter_model.safetensors") {
    return describe_adapter(fs::absolute(path).parent_path());
  }
  for (const auto* weights : {".ckpt", ".safetensors", ".pt", ".pth", ".bin"}) {
    if (extension == weights) return describe_checkpoint(path);
  }
  auto config = config::load_config({"inspect", "", fs::current_path()}, overrides);
  const Context context({.catalogue = config.catalogue});
  config.data.files = paths;
  return data::describe(config.data);
}

}  // namespace australis::jobs
