#include "policy/odd_names.hpp"

#include <climits>

#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::policy {
namespace {

constexpr const char* names_folder = "/.cordon/names";

bool is_odd(const std::string& path) {
  return has_control_character(path) || valid_utf8(path) != path;
}

/// Engines mount in the order of depth, so a link is as deep as what it stands for.
std::string link_name(const std::string& path) {
  std::string name;
  for (auto depth = std::count(path.begin(), path.end(), '/'); depth > 0; --depth) name += "/_";
  return cat(name, '/', content_hash(path));
}

}  // namespace

void link_odd_names(Plan& plan, const HostFacts& host, const EngineFacts& engine) {
  std::set<std::string> paths;
  for (const auto& [target, bind] : plan.binds) paths.insert({plan.real(target), bind.source});
  for (const std::string& folder : plan.covered) paths.insert(plan.real(folder));
  std::erase_if(paths, [](const auto& path) { return !is_odd(path) && path.size() < PATH_MAX; });
  if (paths.empty()) return;

  const std::string folder =
      cat(host.cache_folder, "/names/", content_hash(join(paths, std::string(1, '\0'))));
  for (const std::string& path : paths) {
    const std::string link = folder + link_name(path);
    if (!engine.sees_cache || is_odd(folder) || std::max(path.size(), link.size()) >= PATH_MAX) {
      throw Refusal(Code::invalid_request,
                    cat("the path ", quote(path), " cannot be part of a mount"),
                    "give it a shorter, plain name, or use --mode scratch");
    }
    plan.generated_links[link] = path;
  }
  plan.binds[names_folder] = {.source = folder};
}

std::string spelled_source(const Plan& plan, const std::string& source) {
  return is_odd(source) ? plan.binds.at(names_folder).source + link_name(source) : source;
}

std::string spelled_target(const Plan& plan, const std::string& target) {
  const std::string path = plan.real(target);
  return is_odd(path) ? names_folder + link_name(path) : path;
}

}  // namespace cordon::policy
