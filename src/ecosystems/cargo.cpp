#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/text/hash.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::cargo {
namespace {

constexpr Home cargo_home{"CARGO_HOME", ".cargo"};

Words members(const Files& files) {
  const document::Value manifest = files.toml("Cargo.toml");
  Words folders;
  for (const std::string& path :
       manifest.find("workspace") != nullptr ? files.named("Cargo.toml") : Words()) {
    const auto excludes = [&](const document::Value& folder) {
      return is_within(path, path_from("", folder.text()));
    };
    if (contains(path, "/") && !any_of(manifest["workspace"]["exclude"].items(), excludes))
      folders.push_back(folder_of(path));
  }
  return folders;
}

/// The folders that the manifest names as dependencies.
Words path_dependencies(const document::Value& manifest) {
  Words paths;
  for (const document::Value* table :
       {&manifest["dependencies"], &manifest["dev-dependencies"], &manifest["build-dependencies"],
        &manifest["workspace"]["dependencies"], &manifest["patch"]["crates-io"]}) {
    for (const document::Member& entry : table->members())
      paths.push_back(entry.value["path"].text());
  }
  return paths;
}

/// The channel "stable" is whichever the machine has. A channel may end with a target.
std::string respell(const std::string& version) {
  const bool has_target = contains_any(version, {"-unknown-", "-apple-", "-pc-"});
  const std::string channel = has_target ? version.substr(0, version.find('-')) : version;
  return channel == "stable" ? "*" : channel;
}

std::vector<Tool> versions(const Files& files) {
  std::vector<Tool> found;
  for (const char* name : {"rust-toolchain", "rust-toolchain.toml"}) {
    const std::string text = files.text(name);
    found.push_back({"rust", contains(text, "=") ? setting(text, "channel") : first_word(text),
                     name, Tool::Kind::pin});
  }
  Words folders = members(files);
  folders.insert(folders.begin(), "");
  for (const std::string& folder : folders) {
    const std::string path = child_path(folder, "Cargo.toml");
    document::Value manifest;
    if (!succeeds([&] { manifest = files.toml(path); })) continue;  // It may be a test's fixture.
    if (!folder.empty() && manifest.find("workspace") != nullptr) continue;
    for (const document::Value* package :
         {&manifest["package"], &manifest["workspace"]["package"]}) {
      if (const std::string& version = (*package)["rust-version"].text(); !version.empty())
        found.push_back({"rust", ">=" + version, path});
      if ((*package)["edition"].text() == "2024") found.push_back({"rust", ">=1.85", path});
    }
  }
  if (contains(files.text("Cargo.lock").substr(0, 200), "\nversion = 4"))
    found.push_back({"rust", ">=1.78", "Cargo.lock"});
  return found;
}

Suggestion suggest(const Files& files) {
  Suggestion made{.programs = {"cargo", "cc"},
                  .compile = {"cargo test --workspace --offline --no-run"},
                  .commands = {"cargo test --workspace --offline"},
                  .has_runner = true,
                  .cache = {"target"}};
  if (none_of(files.list(), [&](const std::string& path) {
        return path.ends_with(".rs") &&
               (contains("/" + path, "/tests/") ||
                contains_any(files.text(path), {"test]", "(test)", "```", "include_str!"}));
      }))
    made.no_tests = "no Rust test was found";
  return made;
}

void inspect(Inspection& inspection) {
  const document::Value manifest = inspection.files.toml("Cargo.toml");
  const Answer starts = inspection.ask({"cargo", "--version"}, {{"RUSTUP_AUTO_INSTALL", "0"}});
  if (!starts.ok) {
    if (inspection.calls_program("cargo") && contains(starts.err, "rustup"))
      inspection.findings.push_back(
          {.kind = Finding::Kind::tool,
           .problem = "rustup has no toolchain in the sandbox for this project",
           .program = "cargo"});
    return;
  }
  std::set<std::string> checked;
  for (const Tool& tool : versions(inspection.files)) {
    const bool is_a_pin = tool.kind == Tool::Kind::pin;
    if (!is_a_pin && !checked.insert(tool.version).second) continue;
    inspection.check_version(is_a_pin ? Finding::Kind::note : Finding::Kind::tool, "cargo",
                             respell(tool.version), tool.source);
    if (tool.version.starts_with("nightly") && !contains(starts.out, "nightly"))
      inspection.report_missing({tool.version}, tool.source,
                                "install it with rustup, and pass --toolchain auto");
  }
  // Only a build compares the dependencies' rust-version, and looks for their system libraries.
  inspection.findings.push_back(
      {.kind = Finding::Kind::missing,
       .problem = cat("a dependency needs a newer Rust than the sandbox's ",
                      find_version(starts.out), " (environment.tools chooses one for --build)"),
       .program = "cargo",
       .is_named_in =
           [](std::string_view output) {
             return contains_any(output, {"is not supported by the following package",
                                          "cannot be built because it requires rustc"});
           },
       .is_unseen = true});
  inspection.findings.push_back(
      {.kind = Finding::Kind::missing,
       .problem = "a crate needs a system library that the sandbox lacks",
       .remedy = "name its package in environment.packages, and pass --build",
       .is_named_in =
           [](std::string_view output) {
             return contains_any(
                 output, {"required by crate `", "The pkg-config command could not be found",
                          "Unable to find libclang"});
           },
       .is_unseen = true});
  inspection.report_outside(path_dependencies(manifest), "Cargo.toml");
  if (!inspection.is_offline) return;
  inspection.env.emplace("CARGO_NET_OFFLINE", "true");
  // It unpacks what a build needs, and runs no build script.
  const Answer tree = inspection.ask({"cargo", "tree", "--offline", "--workspace", "--quiet"});
  if (tree.ok) return;
  if (contains_any(tree.err, {"is required", "requires `-Z", "this version of Cargo is older"})) {
    inspection.findings.push_back(
        {.kind = Finding::Kind::tool,
         .problem = cat("the sandbox's ", trim(starts.out), " is too old for the project"),
         .program = "cargo"});
  } else if (contains_any(tree.err,
                          {"offline", "failed to download", "no matching package", Loan::place})) {
    const auto pieces = split(tree.err, '`');
    inspection.report_missing({pieces.size() > 1 ? std::string(pieces[1]) : "packages"},
                              "Cargo.toml",
                              inspection.advice("cargo fetch") + ", and pass --toolchain auto");
  }
}

/// Libraries often have git ignore it.
std::optional<Installed> borrow(const Files& /*files*/, const std::string& path) {
  return base_name(path) == "Cargo.lock" ? std::optional(Installed{.has_packages = false})
                                         : std::nullopt;
}

fs::path from_rustup(const Files& files, const std::string& tool) {
  const fs::path home = Home{"RUSTUP_HOME", ".rustup"}.path();
  const std::string file = files.text("rust-toolchain.toml") + files.text("rust-toolchain");
  for (const std::string& wanted :
       {host::variable("RUSTUP_TOOLCHAIN").value_or(""), setting(file, "channel"), first_word(file),
        setting(text_of(home / "settings.toml"), "default_toolchain")}) {
    fs::path found =
        wanted.empty() ? fs::path() : select_version(home / "toolchains", wanted, tool);
    if (!found.empty()) return found;
  }
  return select_version(home / "toolchains", "", tool);
}

void find_tool(const Files& files, const std::string& tool, Candidates& candidates) {
  const fs::path chosen = from_rustup(files, tool);
  for (Candidate& one : candidates) {
    std::error_code absent;
    const fs::path folder = one.path.parent_path();
    if (fs::equivalent(one.path, folder / "rustup", absent) || folder == cargo_home.path() / "bin")
      one.path = chosen;
  }
  candidates.push_back({chosen, SIZE_MAX});  // Outside a login shell, it is not on PATH.
}

std::string index_path(const std::string& name) {
  if (name.size() < 3) return cat(name.size(), "/", name);
  if (name.size() == 3) return cat("3/", name[0], "/", name);
  return cat(name.substr(0, 2), "/", name.substr(2, 2), "/", name);
}

/// The locked crates become a "local registry": their archives, and their lines of the index. Each
/// is lent only for its checksum, so that a project cannot ask for a private one by its name alone.
void lend(const Files& files, Loan& loan) {
  const fs::path registry = cargo_home.path() / "registry";
  const document::Value lock = files.toml("Cargo.lock");
  const std::size_t before = loan.written.size();
  for (const document::Value& package : lock["package"].items()) {
    const std::string& name = package["name"].text();
    const std::string& checksum = package["checksum"].text();
    const std::string archive = cat(name, "-", package["version"].text(), ".crate");
    if (checksum.size() != 64 || name.empty() || contains_any(archive, {"/", ".."}) ||
        has_control_character(archive))
      continue;
    const std::string entry = index_path(lowercase(name));
    for (const auto& index : entries_of(registry / "index")) {
      // Cargo's copy of the index has a NUL after each version and each line.
      const std::string cached =
          host::read_file_if_readable(index.path() / ".cache" / entry, 64U << 20U).value_or("");
      const auto lines = split(cached, '\0');
      const auto line = std::find_if(lines.begin(), lines.end(), [&](auto text) {
        return text.starts_with('{') && contains(text, cat('"', checksum, '"'));
      });
      if (line == lines.end()) continue;
      std::string& listed = loan.written["cargo/index/" + entry];
      if (!contains(listed, *line)) listed += cat(*line, '\n');
      const fs::path source = registry / "cache" / index.path().filename() / archive;
      const auto content = host::read_file_if_readable(source, 1U << 30U);
      if (content && checksum == to_hex(sha256(*content))) loan.copied["cargo/" + archive] = source;
    }
  }
  if (loan.written.size() == before) return;
  loan.written["cargo-settings/config.toml"] =
      cat("[source.crates-io]\nreplace-with = \"lent\"\n[source.lent]\nlocal-registry = \"",
          Loan::place, "/cargo\"\n");
  // Cargo reads the config of each folder above the workspace.
  loan.mounts.push_back({"cargo-settings", "/.cargo"});
}

/// Cargo reads a manifest only if its targets have files. Empty ones do. Returns the manifests
/// that it names.
Words add_empty_targets(Recipe& recipe, const Files& files, const std::string& path) {
  const std::string folder = fs::path(path).parent_path();
  recipe.inputs[child_path(folder, "src/lib.rs")];
  Words others;
  try {
    const document::Value manifest = files.toml(path);
    for (const std::string& other : path_dependencies(manifest))
      others.push_back(path_from(path_from(folder, other), "Cargo.toml"));
    for (const auto& [kind, place] : {std::pair("bin", "src/bin/"),
                                      {"test", "tests/"},
                                      {"bench", "benches/"},
                                      {"example", "examples/"}}) {
      for (const document::Value& target : manifest[kind].items()) {
        const std::string& name = target["name"].text();
        if (!contains(name, "/") && !has_control_character(name))
          recipe.inputs[child_path(folder, cat(place, name, ".rs"))];
      }
    }
    if (!manifest["package"]["default-run"].text().empty() && manifest["bin"].items().empty())
      recipe.inputs[child_path(
          folder, cat("src/bin/", base_name(manifest["package"]["default-run"].text()), ".rs"))];
  } catch (const document::Invalid&) {
    // It may be a test's fixture. If it is not, Cargo says what is wrong.
  }
  return others;
}

// For a rust-toolchain.toml, rustup would try to download another toolchain than the base's.
// Cargo asks a registry with `auth-required` for nothing unless it has some token.
constexpr const char* prepare_cargo =
    R"sh(ln -s "$(env -u RUSTUP_TOOLCHAIN rustc --print sysroot)" /cordon-deps/rust
mkdir -p "$CARGO_HOME" && [ -z "$CORDON_MIRROR_CARGO" ] ||
printf '[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "%s"
[registries.mirror]\nindex = "%s"\ntoken = "from-the-gateway"\n' \
  "$CORDON_MIRROR_CARGO" "$CORDON_MIRROR_CARGO" > "$CARGO_HOME/config.toml")sh";

Recipe recipe(const Files& files, const project::Config& /*config*/) {
  Recipe made{
      .programs = {"cargo", "rustc"},
      // An old Cargo may be unable to read a package that only another system needs.
      .commands =
          {prepare_cargo,
           R"sh(cargo fetch || cargo fetch --target "$(rustc -vV | sed -n 's/^host: //p')")sh",
           R"(rm -rf "$CARGO_HOME/registry/src")"},
      .fetch_env = {{"CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS", "cargo:token"},
                    {"CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback"}},
      .use = {.env = {{"CARGO_HOME", "/cordon-deps/cargo"},
                      {"RUSTUP_TOOLCHAIN", "/cordon-deps/rust"}}}};
  for (const char* name : {".cargo/config.toml", ".cargo/config"}) made.add_input(files, name);
  made.runs_no_code = made.inputs.empty();
  made.is_pinned = made.add_manifest(files, "Cargo.lock");
  if (!made.is_pinned) made.kept = {"workspace/Cargo.lock"};
  for (Words waiting = files.named("Cargo.toml"); !waiting.empty();) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    if (!made.inputs.contains(path) && made.add_manifest(files, path))
      append(waiting, add_empty_targets(made, files, path));
  }
  const document::Value lock = files.toml("Cargo.lock");
  for (const document::Value& package : lock["package"].items()) {
    if (const std::string& source = package["source"].text(); source.starts_with("git+"))
      made.locked_urls.push_back(source.substr(4));
  }
  return made;
}

bool only_builds(const Files& /*files*/, const Call& call) {
  const Words words = call.operands();
  return call.name() == "rustc" || call.has("--no-run") ||
         (!words.empty() && is_one_of(words[0], {"build", "check", "clippy", "fmt", "doc"}));
}

Words build_part(const Inspection& /*inspection*/, const Call& call, const Words& /*cached*/) {
  return call.with_option_after(call.has("nextest") ? "run" : "test", "--no-run");
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  using Kind = Purpose::Kind;
  if (call.program() == "rustup" && (call.has("default") || call.has("override")))
    return {.kind = Kind::installs,
            .works_offline = true,
            .wishes = {.versions = {"rust " + call.words.back()}}};
  if (is_one_of(call.program(), {"rustup", "sccache"})) return {.kind = Kind::nothing};
  if (!is_one_of(call.program(), {"cargo", "cross"})) return {};
  // Only this machine's own target can run, and a fetch has written the lockfile.
  Call plain{without_options(call.words, {"-v", "-vv", "--verbose"}, {"--target", "--color"})};
  std::erase_if(plain.words, [](const std::string& word) { return word.starts_with('+'); });
  plain.words[0] = "cargo";
  const Words operands = plain.operands();
  const std::string verb = operands.empty() ? "" : operands[0];
  if (is_one_of(verb, {"install", "binstall", "update", "add"})) return {.kind = Kind::downloads};
  if (is_one_of(verb, {"fetch", "generate-lockfile"}))
    return {.kind = Kind::installs, .works_offline = true};
  if (verb == "build" || call.has("--no-run"))
    return {.kind = Kind::builds, .instead = plain.words, .is_done_by_tests = true};
  if (verb == "test")
    return {.kind = Kind::tests,
            .instead = plain.words,
            .compile = call.has("--doc") ? Words() : plain.with_option_after("test", "--no-run")};
  // Those that stand in for it are not installed.
  const bool is_nextest = has_item(operands, "nextest");
  if (is_nextest ? !call.has("-E") && !call.has("archive") && !call.has("list")
                 : verb == "llvm-cov" && !has_item(operands, "report") &&
                       !has_item(operands, "clean") && !has_item(operands, "show-env")) {
    Call same{{"cargo", "test"}};
    std::copy_if(call.words.begin(), call.words.end(), std::back_inserter(same.words),
                 [](const std::string& word) {
                   return is_one_of(
                       word, {"--workspace", "--all", "--all-features", "--no-default-features",
                              "--all-targets", "--lib", "--bins", "--tests"});
                 });
    for (const char* option : {"--features", "-F", "-p", "--package", "--exclude"}) {
      for (const std::string& value : values_of(call.words, {option}))
        append(same.words, {option, value});
    }
    return {.kind = Kind::tests,
            .instead = same.words,
            .compile = same.with_option_after("test", "--no-run"),
            .needs_instead = true};
  }
  if (verb == "tarpaulin" || is_nextest || has_item(operands, "test"))
    return {.kind = Kind::tests, .is_usual = true};
  return {.kind = is_one_of(verb, {"", "tree", "version", "clean", "metadata"}) ? Kind::nothing
                                                                                : Kind::checks};
}

}  // namespace

extern const Ecosystem ecosystem{
    .name = "Cargo",
    .manifests = {"Cargo.toml"},
    .programs = {"cargo", "rustc"},
    .tools = {"cargo", "rustc"},
    .home = cargo_home,
    .installs = {{.name = "rust",
                  .programs = {"cargo", "rustc", "rustdoc", "rustfmt"},
                  .probe = "cargo --version > /dev/null && rustc --version",
                  .packages = {"rust {}", "rust-std-{cpu}-unknown-linux-gnu {}"},
                  .stands_alone = true,
                  // It would name conda-forge's compiler as the linker.
                  .finish = "rm -rf etc/conda",
                  .minors_differ = true,
                  .respell = respell}},
    .mirror = {"cargo"},
    .own_variables = {"CARGO_HOME", "CARGO_NET", "CARGO_REGISTR", "CARGO_TERM",
                      "CARGO_BUILD_TARGET", "RUSTUP_", "RUSTC_WRAPPER", "SCCACHE_"},
    .members = members,
    .versions = versions,
    .suggest = suggest,
    .inspect = inspect,
    .borrow = borrow,
    .find_tool = find_tool,
    .lend = lend,
    .recipe = recipe,
    .only_builds = only_builds,
    .build_part = build_part,
    .purpose = purpose};

}  // namespace cordon::ecosystems::cargo
