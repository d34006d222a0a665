#include <ATen/ATen.h>

#include <nlohmann/json.hpp>

#include "australis/core/error.h"
#include "stations/classifier.h"

namespace australis::stations {

NLOHMANN_JSON_SERIALIZE_ENUM(ColumnCode::Kind, {{ColumnCode::Kind::number, "number"},
                                                {ColumnCode::Kind::skewed_number, "skewed_number"},
                                                {ColumnCode::Kind::compass, "compass"},
                                                {ColumnCode::Kind::words, "words"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnCode, name, kind, mean, deviation, words)

namespace {

constexpr auto kKey = "australis_stations";

Classifier describe(const std::filesystem::path& path, const nlohmann::json& json) {
  if (const int version = json.at("version"); version > kClassifierFormatVersion) {
    fail(
        "The station model {} has format version {}, but this Australis reads up to {}. Update it.",
        path.string(), version, kClassifierFormatVersion);
  }
  Classifier classifier{json.at("encoding"), json.at("classes"), json.at("window")};
  classifier.scales_by_station = json.value("scales_by_station", false);
  if (json.contains("last_day")) {
    const auto last = parse_time(json.at("last_day").get<std::string>());
    classifier.last_day = std::chrono::floor<std::chrono::days>(last);
  }
  return classifier;
}

// Version 1 had one context, the station's mean. Zero weights for the others keep its predictions.
void upgrade_version_1(weights::Tensors& tensors) {
  auto& weight = tensors["station.weight"];
  if (!weight.defined() || weight.dim() != 2) return;
  weight = at::constant_pad_nd(weight.unsqueeze(1), {0, 0, 0, kContexts - 1});
}

}  // namespace

void save_classifier(const std::filesystem::path& path, const Classifier& classifier) {
  nlohmann::json json{{"version", kClassifierFormatVersion},
                      {"encoding", classifier.encoding},
                      {"classes", classifier.classes},
                      {"window", classifier.window},
                      {"scales_by_station", classifier.scales_by_station}};
  if (classifier.last_day) json["last_day"] = to_string(*classifier.last_day);
  weights::write_safetensors(path, {classifier.parameters, {{kKey, json.dump()}}});
}

Classifier load_classifier(const std::filesystem::path& path) {
  auto file = weights::read_tensors(path);
  if (!file.metadata.contains(kKey)) {
    fail(
        "{} is no station model. Give a station-model.safetensors that `australis stations` wrote.",
        path.string());
  }
  Classifier classifier;
  try {
    const auto json = nlohmann::json::parse(file.metadata[kKey]);
    classifier = describe(path, json);
    if (json.at("version") == 1) upgrade_version_1(file.tensors);
  } catch (const nlohmann::json::exception& error) {
    fail("The station model {} is damaged: {}. Copy it again.", path.string(), error.what());
  }
  for (const auto& [name, shape] : parameter_shapes(classifier)) {
    const auto& tensor = file.tensors[name];
    if (classifier.window < 1 || !tensor.defined() || tensor.sizes() != at::IntArrayRef(shape) ||
        !tensor.isfinite().all().item<bool>()) {
      fail("The station model {} is damaged: {} does not fit its description. Copy it again.",
           path.string(), name);
    }
    classifier.parameters[name] = tensor.to(at::kFloat).clone();
  }
  return classifier;
}

}  // namespace australis::stations
