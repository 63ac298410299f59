#include "workspace/secret_names.hpp"

#include <algorithm>
#include <set>

#include "base/model/variables.hpp"
#include "base/text/strings.hpp"

namespace cordon::workspace {
namespace {

/// As ".env.example", which shows what to fill in.
bool is_a_sample(std::string_view name) {
  return contains_any(name, {"example", "sample", "template", ".dist", ".tpl", ".schema"});
}

bool is_source_code(std::string_view extension) {
  return is_one_of(extension, {"js", "cjs", "mjs", "ts", "py", "rb", "go", "md", "pub", "rs", "c",
                               "h", "cpp", "hpp", "java"});
}

/// Without what an editor, a file manager or a person adds for a copy. Empty if it has none.
std::string_view original_of(std::string_view name) {
  if (name.size() > 2 && name.starts_with('#') && name.ends_with('#'))
    return name.substr(1, name.size() - 2);
  if (name.ends_with('~')) return name.substr(0, name.size() - 1);
  const auto cut = name.find_last_of(". ");
  const auto ending = cut == std::string_view::npos ? "" : name.substr(cut + 1);
  const bool is_a_copy =
      is_one_of(ending, {"bak", "backup", "old", "orig", "save", "swp", "copy", "local"}) ||
      (!ending.empty() && ending.find_first_not_of("0123456789()") == std::string_view::npos);
  return is_a_copy ? name.substr(0, cut) : "";
}

/// As "deploy_key", which may as well be a program.
bool may_be_a_key(std::string_view name) {
  const auto ending = name.substr(name.find_last_of("_-") + 1);
  return !name.starts_with("id_") && is_one_of(ending, {"key", "rsa", "dsa", "ecdsa", "ed25519"});
}

bool is_secret_by_itself(std::string_view name) {
  static const std::set<std::string_view> names{".envrc",
                                                ".flaskenv",
                                                ".dev.vars",
                                                ".secrets",
                                                ".netrc",
                                                "_netrc",
                                                ".git-credentials",
                                                ".npmrc",
                                                ".yarnrc",
                                                ".yarnrc.yml",
                                                ".pypirc",
                                                "pip.conf",
                                                "kubeconfig.yaml",
                                                "kubeconfig.yml",
                                                "secrets.toml",
                                                "secrets.yml",
                                                "secrets.yaml",
                                                "secrets.json",
                                                "tfplan",
                                                ".dockercfg",
                                                ".dockerconfigjson",
                                                "auth.json",
                                                "credentials.json",
                                                "credentials.toml",
                                                "application_default_credentials.json",
                                                "kubeconfig",
                                                ".boto",
                                                ".s3cfg",
                                                ".vault-token",
                                                ".vault_pass",
                                                ".terraformrc",
                                                "terraform.rc",
                                                "credentials.tfrc.json",
                                                ".pgpass",
                                                ".my.cnf",
                                                ".htpasswd",
                                                "secring.gpg"};
  static const std::set<std::string_view> extensions{
      "env", "pem",      "key",  "p8",         "p12",     "pfx",    "ppk",
      "jks", "keystore", "kdbx", "kubeconfig", "tfstate", "tfvars", "tfplan"};
  const auto dot = name.rfind('.');
  const auto extension = dot == std::string_view::npos ? "" : name.substr(dot + 1);
  if (names.contains(name) || may_be_a_key(name) || name.ends_with("accesskeys.csv")) return true;
  if (const auto original = original_of(name); !original.empty() && is_secret_by_itself(original))
    return true;
  if (extensions.contains(extension))
    return !is_a_sample(name) || !is_one_of(extension, {"env", "tfvars"});
  if (name.starts_with(".env") || name.starts_with(".dev.vars."))
    return contains(".-_r", name.substr(4, 1)) && !is_a_sample(name) && !is_source_code(extension);
  if (name.starts_with("id_"))
    return contains_any(name, {"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}) &&
           !is_source_code(extension);
  if (extension == "json")
    return contains_any(name, {"service-account", "service_account", "serviceaccount",
                               "client_secret", "firebase-adminsdk", "gha-creds-", ".tfvars."});
  return contains(name, ".tfstate.");
}

/// In the folders that tools keep in a home.
bool is_secret_by_its_folder(std::string_view path) {
  const std::string whole = cat('/', path);
  if (contains_any(whole,
                   {"/.ssh/", "/.aws/", "/.azure/", "/.gnupg/", "/.kube/", "/.config/gcloud/"}))
    return !whole.ends_with(".pub") && !whole.ends_with("/known_hosts") &&
           !contains_any(whole, {"/.azure/pipelines", "/.kube/cache/"});
  for (const char* end :
       {"/.docker/config.json", "/.bundle/config", "/.cargo/credentials", "/.gem/credentials",
        "/.m2/settings.xml", "/.gradle/gradle.properties", "/.config/gh/hosts.yml"}) {
    if (whole.ends_with(end)) return true;
  }
  return false;
}

/// As `_authToken=${NPM_TOKEN}` and `always-auth=true` do.
bool gives_no_value(std::string_view line) {
  const std::string bare = replace_all(replace_all(line, "\"", ""), "'", "");
  const auto sign = contains(bare, "=") ? bare.find('=') : bare.find(": ");
  const auto value = trim(std::string_view(bare).substr(sign + 1));
  return sign != std::string::npos && (is_one_of(value, {"true", "false"}) ||
                                       (value.starts_with("${") && value.ends_with('}') &&
                                        is_variable_name(value.substr(2, value.size() - 3))));
}

/// Of a package manager. Some registries take a token as a part of their address.
bool is_a_plain_setting(std::string_view line) {
  line = trim(line);
  if (line.empty() || line == "---" || gives_no_value(line)) return true;
  const auto value =
      line.substr(std::min(line.find_first_of(contains(line, "=") ? "=" : ": "), line.size()));
  const auto parts = split(value, '/');
  const auto is_a_token = [&](std::string_view part) {
    return contains(value, "//") && part.size() >= 16 && !contains(part, ".");
  };
  const bool has_user = contains(value, "@") && contains(value.substr(1, value.rfind('@')), ":");
  // Bundler keeps a password under its host's name, with two underscores for each dot.
  return !value.empty() && !has_user && none_of(parts, is_a_token) &&
         !contains_any(line, {"auth", "token", "pass", "secret", "key", "otp", "__", "fury.io"});
}

}  // namespace

bool holds_no_secrets(std::string_view folder) {
  const auto names = split(folder, '/');
  return any_of(names, [&](const std::string_view& name) {
    // Composer, Bundler and Go keep each package at least two folders down.
    return is_one_of(name, {".git", "node_modules", "site-packages", "dist-packages", ".yarn"}) ||
           (name == "vendor" && &names.back() - &name >= 2);
  });
}

bool has_secret_name(std::string_view path) {
  const std::string_view name = base_name(path);
  const auto folder = path.substr(0, path.size() - name.size());
  const bool has_dot_folder = folder.starts_with('.') || contains(folder, "/.");
  return (is_secret_by_itself(lowercase(name)) ||
          (has_dot_folder && is_secret_by_its_folder(path))) &&
         !holds_no_secrets(folder);
}

bool is_plainly_harmless(std::string_view path, std::string_view content) {
  const std::string_view name = base_name(path);
  if (path.ends_with(".pem"))
    return contains_any(content, {"BEGIN CERTIFICATE", "BEGIN PUBLIC KEY", "BEGIN X509 CRL"}) &&
           !contains(content, "PRIVATE");
  if (may_be_a_key(name)) return content.starts_with("#!") || content.starts_with("\177ELF");
  if (name == "auth.json") return contains_any(path, {"locale", "i18n", "lang/", "translations/"});
  if (!is_one_of(name, {".npmrc", ".yarnrc", ".yarnrc.yml", "config"})) return false;
  if (name == "config" && !path.ends_with(".bundle/config")) return false;
  const std::string text = lowercase(content);
  const auto lines = split(text, '\n');
  return all_of(lines, is_a_plain_setting);
}

}  // namespace cordon::workspace
