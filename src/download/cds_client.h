#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "australis/download/services.h"

namespace australis::download {

/// The job queue of the Copernicus Climate Data Store. Any thread may call it.
class CdsClient {
 public:
  explicit CdsClient(Services services);

  /// Leaves the answer to a request in `folder`, as one `.nc` file, or as several if the store
  /// finds it too costly and its days are split. A later call takes up the same job and transfer.
  void retrieve(const std::string& dataset, const nlohmann::json& inputs,
                const std::filesystem::path& folder) const;

 private:
  io::Response call(const std::string& path, std::optional<std::string> body = {}) const;
  io::Response run_job(const std::string& dataset, const nlohmann::json& inputs,
                       const std::filesystem::path& ticket) const;
  io::Response await_results(const std::string& job) const;
  void save(const io::Response& results, const std::filesystem::path& ticket,
            const std::filesystem::path& file) const;
  std::string explain(const io::Response& refusal) const;

  Services services_;
  std::string root_;
  io::Client client_;
};

}  // namespace australis::download
