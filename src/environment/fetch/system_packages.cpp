// apt downloads without root, through the gateway. dpkg then installs without a network, in a
// container that holds no file of the repository, and that container becomes an image.
#include "backend/backend.hpp"
#include "backend/engine/images.hpp"
#include "base/host/log.hpp"
#include "ecosystems/debian.hpp"
#include "environment/fetch/base.hpp"
#include "project/not_run.hpp"

namespace cordon::environment {
namespace {

constexpr const char* apt_folder = "/cordon-deps/apt";

// Both containers get the same sources and lists, so apt decides the same in both. It checks the
// lists against the base's keys. Without Pattern-Only it would take an unknown name for a pattern.
constexpr const char* call_apt = R"sh(set -e; export DEBIAN_FRONTEND=noninteractive
apt() {
  apt-get -o Dir::State::Lists="$own/lists" -o Dir::Cache="$own/cache" -o Dir::Etc::SourceList=/dev/null \
    -o Dir::Etc::SourceParts="$own/sources" -o Debug::NoLocking=1 -o APT::Cmd::Pattern-Only=true \
    -o APT::Install-Recommends=false -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-unsafe-io \
    -o Acquire::Languages=none -o Acquire::Retries=2 -q -y "$@"
}
)sh";

// The images' own hooks would clean folders that only root can write to.
constexpr const char* download =
    R"sh(mkdir -p "$own/lists/partial" "$own/cache/archives/partial" "$own/sources"
cp /etc/apt/sources.list.d/* "$own/sources" 2> /dev/null || true
[ ! -f /etc/apt/sources.list ] || cp /etc/apt/sources.list "$own/sources/base.list"
[ -z "$CORDON_MIRROR_APT" ] || sed -Ei "s|https?://deb\.debian\.org|${CORDON_MIRROR_APT%/}|" "$own"/sources/*
echo 'Acquire::https::CaInfo "'"$SSL_CERT_FILE"'"; #clear APT::Update::Post-Invoke;' | sed 's/ #/\n#/' > /tmp/apt.conf
apt -c /tmp/apt.conf -o APT::Update::Error-Mode=any update
if [ "$may_lack" ] && ! apt -s --no-remove install -- "$@" > /dev/null; then
  there=; for name; do ! apt -s --no-remove install -- $there "$name" > /dev/null || there="$there $name"; done
  set -- $there
fi
echo "$@" > "$own/names"
apt -c /tmp/apt.conf --download-only --no-remove install -- "$@")sh";

// A server's package would start it.
constexpr const char* install = R"sh(printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
apt --no-download --no-remove install -- $(cat "$own/names") 2>&1
rm -rf "$own")sh";

std::string hint_for_apt(std::string_view output) {
  return contains_any(output, {"Unable to locate package", "has no installation candidate"})
             ? "environment.packages takes the names that the base's own archive has"
             : "";
}

bool add_packages(Base& base, const std::set<std::string>& names, const Plan& plan,
                  const backend::EngineFacts& engine, const std::stop_token& stop) {
  const std::string key = store::key_of("system", cat(base.id, ' ', join(names, " ")));
  const std::string image =
      cat(backend::system_image_repository, ":", key.substr(key.find('-') + 1));
  const auto existing = [&] {
    return plan.dependencies.refresh ? std::nullopt : backend::inspect_image(engine, image, stop);
  };
  const auto become = [&](const std::string& id) { base.workplace.policy.image = base.id = id; };
  if (const auto found = existing()) return become(found->id), false;
  const store::Lock lock(key, stop);
  if (const auto found = existing()) return become(found->id), false;

  const std::vector<std::string> arguments(names.begin(), names.end());
  const std::string what = ecosystems::some_of(arguments);
  log::info("installing the system packages " + what);
  const host::TemporaryPath downloaded;
  std::filesystem::create_directory(downloaded.get());
  {
    Provided workplace = base.workplace;
    let_read(workplace, plan,
             {"deb.debian.org", "security.debian.org", "archive.ubuntu.com", "security.ubuntu.com",
              "ports.ubuntu.com"});
    Errand errand(workplace, plan.dependencies, stop);
    errand.run("downloading " + what,
               script_with(cat("own=", apt_folder, " may_lack=", plan.is_drafted ? "yes" : "", "; ",
                               call_apt, download),
                           arguments),
               hint_for_apt);
    errand.copy_out(apt_folder, downloaded.get());
  }
  const auto done = backend::install_into_image(engine, plan.policy,
                                                {base.id,
                                                 downloaded.get(),
                                                 "/.cordon-apt",
                                                 cat("own=/.cordon-apt; ", call_apt, install),
                                                 {},
                                                 image},
                                                stop);
  if (!done.ok()) {
    throw project::NotRun(
        Basis::sandbox_image_build_failed,
        cat("installing ", what,
            " failed. Their scripts run without a network; for a package that needs one, "
            "pass --base-image with an image that has it. The output ends with:\n",
            last_characters(trim(done.out + done.err), 2000)));
  }
  become(backend::require_image(engine, image, Pull::never, stop).id);
  return true;
}

}  // namespace

bool add_system_packages(Base& base, const Plan& plan, const Needs& needs,
                         const backend::EngineFacts& engine, const std::stop_token& stop) {
  namespace debian = ecosystems::debian;
  const BaseFacts& facts = base.facts;
  std::set<std::string> names(facts.absent_packages.begin(), facts.absent_packages.end());
  const char* obstacle = base.id.empty() ? "nothing is installed on the host"
                         : !backend::abilities(plan.policy).keeps_images
                             ? "a cluster cannot make an image"
                         : !facts.has_apt ? "it has no apt"
                                          : nullptr;
  if (obstacle != nullptr && !names.empty()) {
    base.workplace.warnings.push_back(
        cat(base.name, " lacks ", ecosystems::some_of(facts.absent_packages), ", and ", obstacle));
    base.lacks_packages = true;
  }
  if (obstacle != nullptr) return false;

  for (const std::string& program : facts.absent_programs) {
    if (has_item(needs.programs, program)) names.insert(debian::package_with(program));
  }
  const auto is_absent = [&](const std::string& program) {
    return has_item(facts.absent_programs, program);
  };
  const bool is_bare =
      any_of(debian::essential_programs, is_absent) &&
      (any_of(needs.programs, is_absent) || any_of(needs.tools, [&](const project::Tool& tool) {
         return !facts.versions.contains(tool.name);
       }));
  // That is a step of its own, which all projects on this base share.
  bool is_new = is_bare && add_packages(base, debian::essential_packages, plan, engine, stop);
  if (is_bare)
    std::erase_if(
        names, [](const std::string& name) { return debian::essential_packages.contains(name); });
  // A draft does without those of CI's that the archive lacks, and a config may find its image.
  base.lacks_packages = !facts.absent_packages.empty();
  if (!names.empty() && add_packages(base, names, plan, engine, stop)) is_new = true;
  return is_new;
}

}  // namespace cordon::environment
