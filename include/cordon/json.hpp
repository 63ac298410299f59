// Requests and results in the JSON of the command line.
#pragma once

#include <string>
#include <string_view>

#include "cordon/reason.hpp"
#include "cordon/request.hpp"
#include "cordon/result.hpp"
#include "cordon/sandbox.hpp"

namespace cordon {

/// Reads a `--request` document of at most 1 MiB.
Expected<Request> parse_request(std::string_view document);

/// One line of valid UTF-8, without a newline.
std::string to_json(const Result& result);
/// Names the policy's variables but leaves out their values.
std::string to_json(const Preview& preview);

}  // namespace cordon
