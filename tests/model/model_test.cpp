#include "australis/model/model.h"

#include "australis/io/files.h"
#include "model/parameters.h"
#include "support/support.h"
#include "support/tensors.h"
#include "support/weather.h"

namespace australis::model {
namespace {

using testing::FailsWith;

int64_t count(const std::vector<at::Tensor>& tensors) {
  int64_t total = 0;
  for (const auto& tensor : tensors) total += tensor.numel();
  return total;
}

TEST(Presets, SmallHasThePublishedSize) {
  const auto shapes = parameter_shapes(preset("small"));
  int64_t total = 0;
  for (const auto& parameter : shapes) total += c10::multiply_integers(parameter.shape);
  EXPECT_EQ(shapes.size(), 332);
  EXPECT_EQ(total, 112'797'584);
  EXPECT_THAT([] { preset("huge"); }, FailsWith("huge", "large-0.1"));
}

TEST(Checkpoint, NamesThePresetThatFits) {
  const testing::TemporaryFolder folder;
  const auto model = random_model(preset("tiny"), 3);
  weights::write_safetensors(folder / "w.safetensors", {model.parameters});
  const auto loaded = load_model(preset("tiny"), folder / "w.safetensors");
  for (const auto& [name, tensor] : model.parameters)
    EXPECT_TRUE(loaded.parameters.at(name).equal(tensor));
  EXPECT_THAT([&] { load_model(preset("small"), folder / "w.safetensors"); },
              FailsWith("w.safetensors", "model.preset: tiny"));
}

TEST(Adapter, StartsAsTheStudysDoes) {
  const auto adapter = new_adapter(random_model(preset("small"), 0), {}, 0);
  EXPECT_EQ(count(adapter.tensors()), 2'883'584);
  const auto& layer = adapter.layers.at("backbone.encoder_layers.0.blocks.0.attn.qkv");
  EXPECT_NEAR(layer.a.abs().max().item<double>(), 1 / 16.0, 1e-3);
  EXPECT_EQ(layer.b.count_nonzero().item<int64_t>(), 0);
  EXPECT_EQ(layer.scale, 0.25);
}

TEST(Adapter, TakesTargetsByName) {
  const auto model = random_model(preset("tiny"), 0);
  const auto layers = [&](const std::string& target) {
    return new_adapter(model, {.targets = {target}}, 0).layers.size();
  };
  EXPECT_EQ(layers("qkv"), 12);
  EXPECT_EQ(layers("mlp"), 24);
  EXPECT_EQ(layers("decoder.*_heads.*"), 9);
  EXPECT_THAT([&] { layers("qvk"); }, FailsWith("lora.targets", "qvk"));
  EXPECT_EQ(new_adapter(model, LoraOptions::all_weights(), 0).replacements.size(),
            model.parameters.size());
}

TEST(Adapter, ComesBackWholeAndOnlyOntoItsOwnBase) {
  const testing::TemporaryFolder folder;
  auto model = testing::adapted_model(preset("tiny"), {.rank = 4, .trained = {"surf_norm"}});
  model.adapter->provenance.training_periods = {testing::times(0, 4)};
  io::write_text(folder / "adapter/notes.txt", "mine");
  save_adapter(folder / "adapter", *model.adapter);
  EXPECT_EQ(io::read_text(folder / "adapter/notes.txt"), "mine");

  auto same = random_model(preset("tiny"), 1);
  attach_adapter(same, folder / "adapter");
  const auto merged = merged_parameters(same);
  for (const auto& [name, tensor] : merged_parameters(model))
    EXPECT_TRUE(merged.at(name).equal(tensor));
  EXPECT_EQ(same.adapter->provenance.training_periods, std::vector{testing::times(0, 4)});

  auto other = random_model(preset("tiny"), 2);
  EXPECT_THAT([&] { attach_adapter(other, folder / "adapter"); }, FailsWith("another base"));
  EXPECT_THAT([&] { attach_adapter(same, folder / "absent"); }, FailsWith("australis train"));
}

}  // namespace
}  // namespace australis::model
