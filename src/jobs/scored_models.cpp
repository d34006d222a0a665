#include "jobs/scored_models.h"

#include <spdlog/spdlog.h>

#include "australis/core/variables.h"
#include "australis/weights/hash.h"

namespace australis::jobs {
namespace {

namespace fs = std::filesystem;

constexpr size_t kShownHash = 12;

struct Base {
  model::Model model;
  std::string fingerprint;
};

// The data's fields that the entry asks for.
Layout layout_of(const config::ScoredModel& entry, Layout layout) {
  layout.statics.clear();
  const auto refuse_unscored = [&](const auto& asked, const auto& held, const char* key) {
    for (const auto& item : asked) {
      if (std::ranges::count(held, item) > 0) continue;
      fail<ConfigError>(
          "'{}' lists {}, which data.{} lacks, so there is nothing to score it against.",
          entry.name, item, key);
    }
  };
  auto held = layout.surface;
  held.insert(held.end(), layout.upper_air.begin(), layout.upper_air.end());
  refuse_unscored(entry.variables, held, "variables");
  refuse_unscored(entry.levels, layout.levels, "levels");
  const auto keep = [](auto& items, const auto& asked) {
    std::erase_if(items, [&](const auto& item) {
      return !asked.empty() && std::ranges::count(asked, item) == 0;
    });
  };
  keep(layout.surface, entry.variables);
  keep(layout.upper_air, entry.variables);
  keep(layout.levels, entry.levels);
  return layout;
}

std::shared_ptr<score::Source> files_source(const config::ScoredModel& entry,
                                            const config::Config& config,
                                            const forecast::Frames& frames) {
  auto options = config.data;
  options.files = entry.files;
  options.layout = layout_of(entry, options.layout);
  options.grid = frames.dataset().grid().crop(frames.region());
  options.statics.clear();
  options.check_values = false;  // A forecast that has diverged is reported, and scored.
  auto forecasts = data::open_forecasts(options);
  return score::file_source(entry.name, std::move(forecasts),
                            {"Forecast files " + config::file_names(entry.files),
                             config.forecast.check, formats::read_attributes(entry.files)});
}

std::shared_ptr<score::Source> baseline(const std::string& name, const config::Config& config,
                                        const std::shared_ptr<forecast::Frames>& frames) {
  if (name == "driver")
    return score::driver_source(frames, model::preset(config.model.preset).step);
  if (name == "persistence") return score::persistence();
  return name == "yesterday" ? score::same_hour_yesterday() : score::climatology();
}

}  // namespace

bool ScoredModels::need_download(const config::Config& config) {
  return std::ranges::any_of(config::scored_models(config), [&](const config::ScoredModel& entry) {
    const auto own = config::with_weights_of(entry, config);
    return own && needs_download(own->model);
  });
}

ScoredModels::ScoredModels(const config::Config& config) : config_(config) {
  std::map<std::pair<std::string, fs::path>, Base> bases;
  for (const auto& entry : config::scored_models(config)) {
    auto& loaded = models_.emplace_back(Loaded{entry});
    auto own = config::with_weights_of(entry, config);
    if (!own) continue;
    const bool tuned = own->adapter != "none";
    // `model.wrap_longitude` speaks for `forecast.adapter`, and any other runs as it was trained.
    if (tuned && entry.has_weights()) own->model.wrap_given = false;
    const auto [place, fresh] = bases.try_emplace({own->model.preset, own->model.checkpoint});
    auto& base = place->second;
    auto& model = loaded.model.emplace(fresh ? load_tuned(own->model, config.seed, own->adapter)
                                             : base.model);
    if (fresh) {
      base = {model, tuned ? model.adapter->provenance.base_fingerprint
                           : weights::fingerprint(model.parameters)};
      base.model.adapter.reset();
    } else {
      set_wrapping(model, own->model);
      if (tuned) attach_saved(model, own->model, own->adapter);
    }

    const auto checkpoint = describe_checkpoint(own->model, config.seed);
    any_random_ = any_random_ || own->model.checkpoint == "random";
    weights_.emplace_back(entry.name + " checkpoint", checkpoint);
    weights_.emplace_back(entry.name + " base_fingerprint", base.fingerprint);
    loaded.description = fmt::format("{} ({})", fs::path(checkpoint).filename().string(),
                                     base.fingerprint.substr(0, kShownHash));
    if (!tuned) continue;
    const auto hash = weights::sha256_of_file(own->adapter / "adapter_model.safetensors");
    weights_.emplace_back(entry.name + " adapter", own->adapter.string());
    weights_.emplace_back(entry.name + " adapter_sha256", hash);
    loaded.description += fmt::format("; adapter {}", hash.substr(0, kShownHash));
    if (const auto run = run_folder_of(own->adapter); training_metrics_.empty() && !run.empty())
      training_metrics_ = run / "metrics.csv";
  }
}

score::Sources ScoredModels::sources(const std::shared_ptr<forecast::Frames>& frames,
                                     const ops::Compute& compute) const {
  score::Sources all;
  for (const auto& [entry, model, description] : models_) {
    if (model) {
      all.push_back(score::model_source(
          entry.name, *model, frames, compute,
          {description, config_.forecast.check, config_.forecast.period.first}));
    } else {
      all.push_back(entry.built_in() ? baseline(entry.name, config_, frames)
                                     : files_source(entry, config_, *frames));
    }
  }
  return all;
}

score::Sources ScoredModels::optional_sources(
    const std::shared_ptr<forecast::Frames>& frames) const {
  const auto& boundary = frames->boundary();
  score::Sources all;
  for (const auto& entry : config::optional_baselines(config_)) {
    if (entry.name != "driver" || (boundary.driver && !boundary.future_analyses()))
      all.push_back(baseline(entry.name, config_, frames));
  }
  return all;
}

}  // namespace australis::jobs
