#include "australis/model/preset.h"

#include <fmt/ranges.h>

#include "australis/core/error.h"

namespace australis::model {
namespace {

// The revisions are those that Python Aurora 2.0.1 pins.
constexpr const char* kRevision = "0be7e57c685dac86b78c4a19a3ab149d13c6a3dd";
constexpr const char* kTwelveHourRevision = "15e76e47b65bf4b28fd2246b7b5b951d6e2443b9";

std::vector<Preset> make_presets() {
  const Preset tiny{.name = "tiny",
                    .width = 32,
                    .depths = {2, 2, 2},
                    .heads = {2, 4, 8},
                    .perceiver_heads = 2,
                    .window = {2, 4, 4}};
  const Preset small{
      .name = "small",
      .width = 256,
      .depths = {2, 6, 2},
      .heads = {4, 8, 16},
      .perceiver_heads = 8,
      .published = {"aurora-0.25-small-pretrained.ckpt", kRevision, 451'339'106,
                    "f80f78de1524a9faba8c9053e4a8ce6a2114ec01cff7f7b4efe9377200d50621"}};
  const Preset large{
      .name = "large",
      .width = 512,
      .depths = {6, 10, 8},
      .heads = {8, 16, 32},
      .perceiver_heads = 16,
      .published = {"aurora-0.25-pretrained.ckpt", kRevision, 5'025'579'446,
                    "64e6c62a7043498292a6462e8c3a08171300bc166cba6b2b557021c4b684a4c9"}};

  auto finetuned = large;
  finetuned.name = "large-finetuned";
  finetuned.own_lora_rank = 8;
  finetuned.published = {"aurora-0.25-finetuned.ckpt", kRevision, 5'038'339'714,
                         "25e429a3d615b4e2ef449fbb433eddaffbcc9c3678306585ef9567721bde6146"};

  auto twelve_hours = large;
  twelve_hours.name = "large-12h";
  twelve_hours.step = Hours(12);
  twelve_hours.published = {"aurora-0.25-12h-pretrained.ckpt", kTwelveHourRevision};

  auto fine_grid = finetuned;
  fine_grid.name = "large-0.1";
  fine_grid.depths = {6, 8, 8};
  fine_grid.patch = 10;
  fine_grid.published = {"aurora-0.1-finetuned.ckpt", kRevision};

  return {tiny, small, large, finetuned, twelve_hours, fine_grid};
}

}  // namespace

std::span<const Preset> presets() {
  static const auto all = make_presets();
  return all;
}

const Preset& preset(std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto& known : presets()) {
    if (known.name == name) return known;
    names.push_back(known.name);
  }
  fail<ConfigError>("model.preset: expected one of {}, but found '{}'.", fmt::join(names, ", "),
                    name);
}

}  // namespace australis::model
