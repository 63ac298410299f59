#include "environment/tools/install.hpp"

#include "backend/backend.hpp"
#include "backend/engine/images.hpp"
#include "base/host/log.hpp"

#include "project/not_run.hpp"
#include "protocol/codec.hpp"

namespace cordon::environment {
namespace {

using ecosystems::Installable;
using project::Tool;

constexpr const char* micromambas_image = "docker.io/mambaorg/micromamba:2";

// It reads neither SSL_CERT_FILE nor, with --no-rc, a file of settings.
constexpr const char* call_micromamba = R"sh(set -e; export MAMBA_ROOT_PREFIX=/cordon-deps/.mamba
conda() {
  "$micromamba" "$@" --no-rc --override-channels --ssl-verify "$SSL_CERT_FILE" \
    -c "${CORDON_MIRROR_CONDA:-https://conda.anaconda.org/conda-forge}"
}
)sh";

// The other programs of an installation stay off PATH. They would hide the base's, and CMake would
// look for libraries beside them.
constexpr const char* create_prefix = R"sh(real=$1 place=$2 options=$3; shift 3
conda create --quiet --yes $options --prefix "$real" --relocate-prefix "$place" "$@" >&2
cd "$real" && mkdir -p cordon/bin
for package; do
  for file in $(grep -ho '"bin/[^/"]*"' conda-meta/"${package%% *}"-[0-9]*.json | tr -d '"' | sort -u); do
    [ ! -x "$file" ] || ln -sf "../../$file" cordon/bin/
  done
done
)sh";

constexpr const char* print_variables = R"sh(set -e; env -0; printf '\0==\0'
steps=$("$micromamba" shell activate --no-rc --shell posix --prefix "$2")
"$(command -v bash || echo sh)" -c 'eval "$0" >&2; exec env -0' "$steps"
cd "$1" && rm -rf conda-meta share/doc share/man share/info)sh";

/// From the variables before and after, as that script prints them.
Environment activation_in(std::string_view said, const std::string& real,
                          const std::string& place) {
  const auto entries = split(said, '\0');
  const auto middle = std::find(entries.begin(), entries.end(), "==");
  Environment env;
  for (auto entry = middle; entry != entries.end(); ++entry) {
    const std::string name(entry->substr(0, entry->find('=')));
    if (name.empty() || std::find(entries.begin(), middle, *entry) != middle ||
        contains_any(name, {"CONDA", "MAMBA", "BACKUP"}) ||
        is_one_of(name, {"PATH", "PS1", "SHLVL", "_", "PWD", "OLDPWD"}))
      continue;
    env[name] = replace_all(entry->substr(std::min(name.size() + 1, entry->size())), real, place);
  }
  return env;
}

class Installer {
 public:
  Installer(const Plan& plan, const Base& base, const backend::EngineFacts& engine,
            std::stop_token stop)
      : plan_(plan), base_(base), engine_(engine), stop_(std::move(stop)) {}

  Tools run(const std::vector<Tool>& wanted) {
    for (const Tool& tool : wanted) {
      const Installable& kind = *ecosystems::installable(tool.name);
      const auto own = base_.facts.versions.find(tool.name);
      const std::string present = own == base_.facts.versions.end() ? "" : own->second;
      const std::string version = kind.fits(present, tool) ? present : install(kind, tool, present);
      if (version.empty()) continue;
      made_.reports.push_back({tool.name, version, version != present});
    }
    return std::move(made_);
  }

 private:
  /// Returns the version. CI's is only a wish where the base has one that the manifests allow.
  std::string install(const Installable& kind, const Tool& tool, const std::string& present) {
    try {
      std::string version = choose(kind, tool, present);
      if (!version.empty() && version != present) add_layer(kind, version);
      return version;
    } catch (const project::NotRun& failure) {
      if (tool.kind != Tool::Kind::ci || !kind.fits(present, {.ranges = tool.ranges})) throw;
      const std::string_view cause = failure.what();
      made_.warnings.push_back(cat(tool.source, " tests on ", tool.name, " ", tool.version,
                                   ", and the sandbox keeps ", present, ": ",
                                   cause.substr(0, cause.find('\n'))));
      return present;
    }
  }

  /// Empty if the plan can do without it.
  std::string choose(const Installable& kind, const Tool& tool, const std::string& present) {
    std::vector<std::string> stated = tool.ranges;
    if (!tool.version.empty()) stated.insert(stated.begin(), tool.version);
    const std::string asked =
        stated.empty() ? cat("the project needs ", tool.name)
                       : cat(tool.source, " asks for ", tool.name, " ",
                             join(mapped(stated, [](auto& one) { return quote(one); }), " and "));
    const auto give_up = [&](const std::string& why) -> std::string {
      if (tool.is_called || tool.kind == Tool::Kind::config)
        throw project::NotRun(Basis::tool_missing, cat(asked, ", and ", why));
      made_.warnings.push_back(cat(asked, ", and ", why));
      return "";
    };
    if (base_.facts.glibc.empty())
      return give_up(cat(base_.name, present.empty() ? " lacks it" : " has " + present,
                         ". Tools can be installed only on a base with glibc: pass --base-image "
                         "with such a one, or with one that has it"));

    // The choice is kept, so that a later release comes only with --refresh.
    const std::string key =
        store::key_of("choice", cat(origin(), tool.name, '\0', static_cast<int>(tool.kind),
                                    protocol::encode(stated), protocol::encode(tool.others)));
    const auto known = plan_.dependencies.refresh ? std::nullopt : store::find(key);
    Installable::Choice choice;
    if (known) choice = protocol::decode<Installable::Choice>(known->description);
    if (!known) {
      const std::vector<std::string> available = releases_of(kind);
      choice = kind.choose(available, tool);
      if (choice.version.empty())
        return give_up(cat(
            "conda-forge has no such release", summary_of(available, kind),
            "; name another in environment.tools, or pass --base-image with an image that has it"));
      store::put(key, protocol::encode(choice), plan_.policy.snapshot_limit);
    }
    if (choice.is_nearest)
      made_.warnings.push_back(
          cat(asked, ", which conda-forge lacks; the sandbox has the nearest, ", choice.version));
    return choice.version;
  }

  static std::string summary_of(const std::vector<std::string>& available,
                                const Installable& kind) {
    const std::string newest = kind.choose(available, {.version = "latest"}).version;
    return newest.empty() ? "" : cat(" (its newest is ", newest, ")");
  }

  /// All that decides a layer, besides the tool and its version.
  std::string origin() const {
    const auto mirror = plan_.dependencies.mirrors.find("conda");
    return cat(base_.facts.cpu, '\0', base_.facts.glibc, '\0',
               base_.is_the_repositorys ? base_.id : "", '\0',
               mirror == plan_.dependencies.mirrors.end() ? "" : mirror->second, '\0');
  }

  std::vector<std::string> packages_of(const Installable& kind, const std::string& version) const {
    return mapped(kind.packages, [&](const std::string& package) {
      return replace_all(replace_all(package, "{}", version), "{cpu}", base_.facts.cpu);
    });
  }

  std::vector<std::string> releases_of(const Installable& kind) {
    const document::Value found = document::parse(call(
        "looking for " + kind.name, R"(conda search --json "$1")", {packages_of(kind, "*")[0]}));
    return mapped(found["result"]["pkgs"].items(),
                  [](const document::Value& one) { return one["version"].text(); });
  }

  void add_layer(const Installable& kind, const std::string& version) {
    const std::string name = cat(kind.name, "-", version);
    const std::string real = child_path(sent_tools, name);
    const std::string place = is_mounted_ ? child_path(policy::inside::tools, name) : real;
    std::vector<std::string> arguments{real, place, kind.stands_alone ? "--no-deps" : ""};
    append(arguments, packages_of(kind, version));
    const std::string script = create_prefix + kind.finish;
    const std::string key = store::key_of("tool", cat(origin(), script, join(arguments, "\n")));
    if (const auto entry = store::find(key)) return made_.layers.push_back({key, *entry});
    const store::Lock lock(key, stop_);
    if (const auto entry = store::find(key)) return made_.layers.push_back({key, *entry});

    const std::string step = cat("installing ", kind.name, " ", version);
    log::info(step);
    call(step, script, arguments);
    StoredLayer layer{
        .folder = place,
        .use = {.env = activation_in(call(step, print_variables, {real, place}), real, place),
                .path = {place + "/cordon/bin"}}};
    made_.any_is_new = true;
    const Bytes limit = plan_.policy.snapshot_limit;
    if (is_mounted_) {
      const auto fill = [&](const std::filesystem::path& folder) {
        errand().copy_out(real, folder);
        return protocol::encode(layer);
      };
      made_.layers.emplace_back(key, store::folder(key, fill, limit));
    } else {
      store::Writer writer;
      layer.bytes = errand().keep({Glob::literal(real.substr(1))}, {}, writer);
      made_.layers.emplace_back(key, writer.commit(key, protocol::encode(layer), limit));
    }
  }

  std::string call(const std::string& step, const std::string& script,
                   const std::vector<std::string>& arguments) {
    Errand& open = errand();
    Request request = script_with(call_micromamba + script, arguments);
    request.env = {{"micromamba", program_}, {"CONDA_OVERRIDE_GLIBC", base_.facts.glibc}};
    return open.run(step, request, [](std::string_view output) {
      return contains_any(output, {"ownload", "repodata"})
                 ? "If this machine reaches conda-forge only through a mirror, name that with "
                   "--mirror conda=URL"
                 : "";
    });
  }

  /// On the base with the caller's own micromamba, if there is one that runs there. Otherwise on
  /// its makers' image.
  Errand& errand() {
    if (errand_) return *errand_;
    const ecosystems::CallersTools tools(plan_.files(), base_.workplace.additions.untrusted);
    if (const auto own = tools.find("micromamba")) {
      open(base_.id.empty() ? base_.name : base_.id,
           {{"micromamba", host::read_file(own->path, 256U << 20U)}});
      program_ = cat(policy::inside::workspace, "/micromamba");
      if (!errand_.value()
               .run("trying micromamba",
                    shell("chmod +x micromamba; ./micromamba --version || true"))
               .empty())
        return errand_.value();
    }
    try {
      open(backend::require_image(engine_, micromambas_image, Pull::missing, stop_).id, {});
    } catch (const Refusal& refusal) {
      if (refusal.reason().code != Code::image_missing) throw;
      throw project::NotRun(Basis::sandbox_image_build_failed,
                            cat("tools are installed with micromamba, and ", refusal.what(),
                                "; install micromamba, and put it on your PATH"),
                            refusal.reason());
    }
    program_ = "micromamba";
    return errand_.value();
  }

  void open(const std::string& image, std::map<std::string, std::string> inputs) {
    // A version file selects among the caller's own programs, so none of those may be there.
    Plan plain = plan_;
    plain.policy.auto_toolchains = false;
    plain.policy.toolchains.clear();
    Provided workplace = workplace_on(plain, image);
    let_read(workplace, plain, {"conda.anaconda.org"});
    workplace.additions.packages = {.inputs = std::move(inputs),
                                    .links = {{policy::inside::tools, sent_tools}}};
    errand_.emplace(workplace, plan_.dependencies, stop_);
  }

  const Plan& plan_;
  const Base& base_;
  const backend::EngineFacts& engine_;
  std::stop_token stop_;
  /// Tools have files whose names differ only in case.
  bool is_mounted_ =
      backend::abilities(plan_.policy).keeps_images && !host::folds_names(host::cache_folder());
  std::optional<Errand> errand_;
  std::string program_;
  Tools made_;
};

}  // namespace

Tools install_tools(const Plan& plan, const std::vector<Tool>& wanted, const Base& base,
                    const backend::EngineFacts& engine, const std::stop_token& stop) {
  return Installer(plan, base, engine, stop).run(wanted);
}

}  // namespace cordon::environment
