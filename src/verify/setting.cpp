#include "verify/setting.hpp"

#include "base/model/names.hpp"
#include "base/os/beneath.hpp"
#include "store/store.hpp"

namespace cordon::verification {
namespace {

std::string stamp_of(const std::filesystem::path& path) {
  const auto status = host::status_of(path);
  return cat(path, ' ', status ? protocol::file_id(*status).changed_ns : 0, '\n');
}

/// Of each program and library below a folder. A link counts as what it leads to.
std::string stamp_programs(const std::filesystem::path& folder, bool goes_down) {
  std::set<std::string> stamps;
  if (!std::filesystem::is_directory(folder)) return stamp_of(folder);
  os::Beneath(folder).walk("", [&](const std::string& path, bool is_folder) {
    const auto status = is_folder ? std::nullopt : host::status_of(folder / path);
    if (status && S_ISREG(status->st_mode) &&
        ((status->st_mode & 0111U) != 0 || contains_any(path, {".so", ".jar"})))
      stamps.insert(cat(path, ' ', status->st_ino, ' ', protocol::file_id(*status).changed_ns));
    return goes_down;
  });
  return stamp_of(folder) + content_hash(join(stamps, "\n"));
}

/// Looking through whole toolchains takes too long for a run that has no cache.
std::string stamp(const environment::Sandbox& sandbox, bool is_thorough) {
  const policy::Plan& plan = sandbox.session.plan();
  const auto without_own = [](Environment env) {
    std::erase_if(env, [](const auto& entry) { return entry.first.starts_with("CORDON_"); });
    return protocol::encode(env);
  };
  std::string text = cat(sandbox.plan.profile().identity(), without_own(plan.env),
                         without_own(plan.policy.env), protocol::encode(plan.policy.hide),
                         sandbox.provided.image, plan.setup.workspace, to_string(plan.user));
  // Installing a package changes these folders, and not the host image's ID.
  if (plan.policy.image == policy::host_image) {
    text += stamp_of("/usr/include") + stamp_of("/etc/ld.so.cache");
    for (const auto folder : split(plan.env.at("PATH"), ':')) {
      if (is_within(folder, "/usr"))
        text += is_thorough ? stamp_programs(folder, false) : stamp_of(folder);
    }
  }
  for (const auto& [target, bind] : plan.binds) {
    if (bind.role != policy::Bind::Role::mount) continue;
    text += is_thorough ? stamp_programs(bind.source, !bind.writable)
                        : stamp_of(bind.source) + stamp_of(bind.source + "/bin");
  }
  for (const policy::Borrowed& borrowed : plan.additions.borrowed)
    text += stamp_of(child_path(borrowed.project, borrowed.path));
  return content_hash(text);
}

}  // namespace

std::string setting_of(const environment::Sandbox& sandbox) {
  return stamp(sandbox, true);
}

std::string key_of_pass(const environment::Sandbox& sandbox,
                        const std::vector<std::string>& lacks) {
  Policy policy = sandbox.plan.policy;
  // These differ between two runs of one plan.
  policy.workspace = sandbox.plan.own_checkout();
  policy.env.clear();
  policy.labels.clear();
  policy.trusted_refs.clear();
  return store::key_of("passed", cat(protocol::encode(policy), stamp(sandbox, false),
                                     sandbox.session.report().image_id, join(lacks, "\n")));
}

}  // namespace cordon::verification
