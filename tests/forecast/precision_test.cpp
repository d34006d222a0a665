#include "australis/forecast/precision.h"

#include "australis/forecast/forecaster.h"
#include "australis/io/files.h"
#include "support/support.h"
#include "support/tensors.h"
#include "support/weather.h"

namespace australis::forecast {
namespace {

using ops::Format;

class Precision : public ::testing::Test {
 protected:
  // What `auto` is on a GPU without bf16. The CPU can compute in it too.
  ops::Compute automatic(Format backbone = Format::fp16) const {
    return {ops::choose_compute().device, backbone, Format::fp16, true};
  }
  at::Tensor forecast(const ops::Compute& compute) {
    at::Tensor last;
    Forecaster(model_, frames_, compute)
        .run(std::vector{testing::times(1, 1).first}, 1,
             [&](int64_t, const at::Tensor& state) { last = state.cpu(); });
    return last;
  }
  ops::Compute chosen(const ops::Compute& compute) {
    return accurate_compute(model_, *frames_, compute, Time::min());
  }
  // A norm follows each of these layers, so in fp32 the forecast stays as tame as it was.
  void overflow(const std::string& layer) { model_.parameters.at(layer + ".weight").mul_(3e7); }

  model::Model model_ = model::random_model(model::preset("tiny"), 3);
  std::shared_ptr<Frames> frames_ = std::make_shared<Frames>(testing::simulated(12, 16, 3));
};

TEST_F(Precision, StaysNarrowWhereThatIsAccurateOrWasAskedFor) {
  EXPECT_EQ(to_string(chosen(automatic())), to_string(automatic()));
  EXPECT_EQ(to_string(chosen(ops::choose_compute())), to_string(ops::choose_compute()));
  overflow("backbone.encoder_layers.0.blocks.0.mlp.fc1");
  EXPECT_EQ(chosen(ops::choose_compute("auto", "fp16")).backbone, Format::fp16);
}

TEST_F(Precision, WidensOnlyThePartThatOverflowsFp16) {
  for (const bool in_backbone : {true, false}) {
    model_ = model::random_model(model::preset("tiny"), 3);
    overflow(in_backbone ? "backbone.encoder_layers.0.blocks.0.mlp.fc1"
                         : "decoder.level_decoder.layers.0.1.net.0");
    const auto exact = forecast({});
    ASSERT_FALSE(testing::relative_error(forecast(ops::choose_compute("auto", "fp16")), exact) <
                 1e-4);
    EXPECT_LT(testing::relative_error(forecast(automatic()), exact), 1e-4);
    EXPECT_EQ(chosen(automatic()).backbone != Format::fp16, in_backbone);
    EXPECT_EQ(chosen(automatic()).perceiver != Format::fp16, !in_backbone);
  }
}

TEST_F(Precision, IsComparedOnceForEachSetOfWeights) {
  overflow("backbone.encoder_layers.0.blocks.0.mlp.fc1");
  ASSERT_NE(chosen(automatic()).backbone, Format::fp16);
  // With one time there is no step to try, so only an earlier verdict can widen anything.
  frames_ = std::make_shared<Frames>(testing::simulated(12, 16, 1));
  EXPECT_NE(chosen(automatic()).backbone, Format::fp16);
  model_.parameters.begin()->second.add_(1);
  EXPECT_EQ(chosen(automatic()).backbone, Format::fp16);
}

class TrainingPrecision : public Precision {
 protected:
  void SetUp() override {
    if (leaner_.empty()) GTEST_SKIP() << "This CPU lacks leaner formats";
    model_.adapter = model::new_adapter(model_, {}, 0);
  }
  std::string chosen_to_train(const ops::Compute& compute) {
    return to_string(training_compute(model_, *frames_, compute, Time::min()));
  }

  ops::Compute usual_ = ops::choose_compute("cpu");
  std::vector<ops::Compute> leaner_ = ops::leaner_for_training(usual_);
};

TEST_F(TrainingPrecision, IsTheLeanestThatAgreesUnlessOneWasAskedFor) {
  EXPECT_EQ(chosen_to_train(usual_), to_string(leaner_.front()));
  EXPECT_EQ(chosen_to_train(ops::choose_compute("cpu", "int16")), "cpu, int16");
  for (const auto& tensor : model_.adapter->tensors()) EXPECT_FALSE(tensor.requires_grad());
}

TEST_F(TrainingPrecision, KeepsInt16InThePartThatOverflowsFp16) {
  overflow("decoder.level_decoder.layers.0.1.net.0");
  EXPECT_THAT(chosen_to_train(usual_), ::testing::HasSubstr("16 with int16 Perceivers"));
  overflow("backbone.encoder_layers.0.blocks.0.mlp.fc1");
  EXPECT_THAT(chosen_to_train(usual_), ::testing::Not(::testing::HasSubstr("fp16")));
}

TEST_F(TrainingPrecision, IsNotLeanerWhereOnlyTheGradientUnderflows) {
  for (const auto& [name, tensor] : model_.parameters) {
    if (name.contains("_heads.") && name.ends_with(".weight")) tensor.mul_(1e-7);
  }
  ASSERT_LT(testing::relative_error(forecast(leaner_.front()), forecast({})), 1e-4);
  EXPECT_EQ(chosen_to_train(usual_), to_string(usual_));
}

}  // namespace
}  // namespace australis::forecast
