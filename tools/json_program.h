#pragma once

#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>

#include "australis/core/context.h"

namespace australis::tools {

/// The whole of `main` for a program that a script calls with one JSON argument.
inline int run_json_program(int count, char** arguments,
                            void (*job)(const nlohmann::json&)) noexcept {
  if (count != 2) {
    std::cerr << "Expected one argument, a JSON object. This program is run by Python scripts.\n";
    return 2;
  }
  try {
    Context context;
    context.use_memory_pool();
    job(nlohmann::json::parse(arguments[1]));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace australis::tools
