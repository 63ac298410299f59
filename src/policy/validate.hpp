// The checks that need no fact about the machine. Each throws a Refusal that names the field.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/model/refusal.hpp"
#include "cordon/request.hpp"

namespace cordon::policy {

void validate(const Policy& policy);

/// "Podman" as "podman", and "Host" as "host". Any other name stays as it is.
std::string engine_named(std::string_view text);
std::string image_named(std::string_view text);
void validate(const Request& request, const Policy& policy);

/// The message of one of these refusals without its field, for a caller that names the place
/// itself.
std::string_view problem_of(const Refusal& refusal);

/// Validates, and fills in the mode and the image.
Policy resolve(Policy policy);

/// The policy for a sandbox that serves just `request`, whose mode may be a narrower one.
Policy narrowed_for(Policy policy, const Request& request);

/// Why `name` is not the name of a local or registry image, or nothing.
std::optional<std::string> image_name_problem(std::string_view name);

/// The operator's `allowed_images`, for an image that the repository names.
void check_allowed(const Policy& policy, const std::string& image);
/// "UID:GID", or one number for both.
std::optional<User> parse_user(std::string_view text);

/// Relative to the workspace, which is "", or absolute for another folder of a container.
std::string workdir_in(const Policy& policy, const std::string& workdir);

/// Docker drops what follows a newline in a mount, whatever the quoting.
void require_mountable(const std::string& path);

std::string normal_target(const std::filesystem::path& target);
/// Whether a mount there would cover something that the sandbox is made of.
bool is_reserved_target(const std::string& target);
/// For a service.
bool may_be_writable_folder(const std::string& target);

}  // namespace cordon::policy
