#include <cerrno>
#include <system_error>

#include "base/document/value.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "cordon/policy.hpp"
#include "policy/facts.hpp"
#include "policy/operator_config.hpp"
#include "policy/validate.hpp"

namespace cordon {
namespace {

/// A link to nowhere, or a folder that cannot be searched, may stand for a file with a ceiling.
bool may_exist(const std::filesystem::path& file) {
  const int error = host::follow_links(file).error;
  if (error != ENOENT && error != ENOTDIR) return true;
  for (auto path = file; path.has_relative_path(); path = path.parent_path()) {
    struct stat found {};
    if (::lstat(path.c_str(), &found) != 0) continue;
    if (host::status_of(path)) return false;
    throw Refusal(Code::policy_invalid,
                  cat(path, " is a link to nowhere, so ", file, " cannot be read"),
                  "repair or remove that link");
  }
  return false;
}

Policy with_config_file(Policy policy) {
  const auto named = host::config_file();
  if (!named) return policy;
  const auto& file = *named;
  if (const auto misnamed = file.parent_path() / "config.yaml";
      !may_exist(file) && may_exist(misnamed))
    throw Refusal(Code::policy_invalid, cat(misnamed, " would be ignored"),
                  "rename it to config.yml");
  if (!may_exist(file)) return policy;
  try {
    return policy::apply_operator_config(std::move(policy),
                                         host::read_file(file, document::max_document));
  } catch (const document::Invalid& error) {
    throw Refusal(Code::policy_invalid, cat(file, ": ", error.what()), "correct that file");
  } catch (const std::system_error& error) {
    throw Refusal(Code::policy_invalid, error.what(), "make that file readable");
  }
}

template <class Setting>
void apply_variable(Policy& policy, const char* name, Setting Policy::*setting,
                    std::string (*named)(std::string_view)) {
  const auto value = host::variable(name);
  if (!value) return;
  policy.*setting = named(*value);
  try {
    policy::validate(policy);
  } catch (const Refusal& refusal) {
    throw Refusal(Code::invalid_request, cat(name, ": ", refusal.what()), "correct that variable");
  }
}

}  // namespace

Expected<Policy> load_operator_policy(Policy defaults) {
  return guarded([&] {
    policy::validate(defaults);
    if (!host::is_linux() && defaults.default_image == policy::host_image)
      defaults.default_image = policy::debian_image;
    Policy policy = with_config_file(std::move(defaults));
    apply_variable(policy, "CORDON_ENGINE", &Policy::engine, policy::engine_named);
    apply_variable(policy, "CORDON_IMAGE", &Policy::image, policy::image_named);
    return policy;
  });
}

}  // namespace cordon
